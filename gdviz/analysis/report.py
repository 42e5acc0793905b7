"""A finished run as plain data, for `gdviz fit --json`."""

from dataclasses import asdict
from typing import Any

from gdviz.analysis.run import Point, Run


def _point(point: Point) -> dict[str, Any]:
    return {"weights": point.weights.tolist(), "bias": point.bias, "cost": point.cost}


def report(run: Run) -> dict[str, Any]:
    design, spec = run.problem.design, run.plan.spec
    exact = {"weights": None, "bias": None, "cost": None} if run.exact is None else _point(run.exact)
    return {
        "features": design.names,
        "target": run.data.target.name,
        "rows": run.data.rows,
        "train_rows": design.rows,
        "test_rows": run.data.rows - design.rows,
        "dropped_rows": len(run.data.dropped),
        "dropped_at": run.data.dropped[:1000].tolist(),
        "model": spec.model,
        "classes": None
        if design.classes is None
        else [run.data.target.show(value) for value in design.classes],
        "optimizer": spec.optimizer,
        **_point(run.at(run.steps)),
        "steps": run.steps,
        "learning_rate": run.learning_rate,
        "schedule": run.plan.schedule,
        "scale": run.scale,
        "scaled": None if run.scale == "none" else _point(run.scaled),
        "condition_number": run.problem.condition,
        "status": run.status,
        "causes": run.causes,
        "stable_below": run.stable_below,
        "steps_left": run.judgement.steps_left,
        "test_rmse": run.test_rmse,
        "accuracy": run.scores["train"].accuracy,
        "scores": {name: asdict(scores) for name, scores in run.scores.items()},
        "exact": exact | {"method": run.problem.task.solution.method},
        "verdict": run.verdict,
        "fixes": [
            {"label": fix.label, "options": dict(fix.options), "without": list(fix.without)}
            for fix in run.judgement.fixes
        ],
    }
