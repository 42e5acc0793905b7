"""A finished run as `gdviz fit` prints it: as lines of text, or as plain data for JSON."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from gdviz.core.i18n import N_, _
from gdviz.core.text import aligned, percent, short, shortened
from gdviz.diagnosis.verdict import Verdict
from gdviz.explain.summary import LINE_WIDTH, Point, Summary, settings_sentence, summary_of, usual_interval
from gdviz.objectives.reference.reference import METHODS
from gdviz.training.run import Run

_USUAL_ROWS = 12  # at most, in the table of steps
_MOST_DROPPED = 1_000  # rows whose numbers are listed
_CONFUSION_TITLES = {
    "train": N_("Training rows, by true class (down) and predicted class (across):"),
    "validation": N_("Validation rows, by true class (down) and predicted class (across):"),
    "test": N_("Test rows, by true class (down) and predicted class (across):"),
}


def report_lines(run: Run, every: int | None = None) -> Iterator[str]:
    """Yield the settings, the table of steps and, where there is one, the model with its scores."""
    summary = summary_of(run)
    yield settings_sentence(run.plan)
    yield ""
    yield from aligned(list(_step_rows(summary, every or usual_interval(run.steps, _USUAL_ROWS))), right=True)
    if run.objective.model is None:
        return
    yield ""
    yield from summary.model_lines()
    if run.best is not None and summary.optimum:
        method = _(METHODS[summary.optimum.method])
        yield _("Best fit, by {method}: {equation}").format(
            method=method, equation=summary.fit_text(run.best)
        )
    yield ""
    yield from aligned(summary.score_table(), right=True)
    if by_class := summary.class_table():
        yield from ("", *aligned(by_class, right=True))
    yield from summary.score_notes()
    yield from confusion_lines(run)


def _step_rows(summary: Summary, every: int) -> Iterator[list[str]]:
    run = summary.run
    shown = summary.step_columns()
    with_accuracy = summary.steps_have_accuracy and run.model.examples.classes is not None
    headings = [_("step"), *(run.objective.names[index] for index in shown), _("cost")]
    yield [*headings, _("accuracy")] if with_accuracy else headings
    for step in [*range(0, run.steps, every), run.steps]:
        parameters = run.trace.parameters[step]
        texts = summary.coordinates.texts(parameters) if shown else []
        row = [str(step), *(texts[index] for index in shown), short(run.cost_at(step), 6)]
        if with_accuracy:
            counts = run.model.confusion(run.model.examples.train, parameters, run.plan.spec.threshold)
            row.append(percent(np.trace(counts) / counts.sum()))
        yield row


def _confusions(run: Run) -> dict[str, list[list[int]]]:
    """Return a classifier's confusion matrix for each part of the rows."""
    examples = run.model.examples
    if examples.classes is None:
        return {}
    threshold = run.plan.spec.threshold
    return {
        part: run.model.confusion(rows, run.end, threshold).tolist() for part, rows in examples.parts.items()
    }


def confusion_lines(run: Run) -> Iterator[str]:
    names = run.model.examples.class_names or []
    for part, counts in _confusions(run).items():
        rows = ([name, *map(str, row)] for name, row in zip(names, counts, strict=True))
        lines = list(aligned([["", *names], *rows], right=True))
        yield from ("", _(_CONFUSION_TITLES[part]))
        yield from lines if max(map(len, lines)) <= LINE_WIDTH else _numbered(names, counts)


def _numbered(names: Sequence[str], counts: list[list[int]]) -> Iterator[str]:
    """Write a wide matrix narrowly: each column has the number of a row, and a dot stands for 0."""
    widths = [max(2, len(str(most))) for most in np.max(counts, 0)]

    def packed(numbers: Sequence[int]) -> str:
        return " ".join(str(n or ".").rjust(width) for n, width in zip(numbers, widths, strict=True))

    table = [["", "", packed(range(1, len(names) + 1))]]
    for number, (name, row) in enumerate(zip(names, counts, strict=True), 1):
        table.append([shortened(name), f"({number})", packed(row)])
    return aligned(table, right=True)


def report(run: Run, verdict: Verdict) -> dict[str, Any]:
    summary = summary_of(run)
    objective = run.objective
    curvature = objective.reference.curvature
    best = summary.best
    return {
        **(_about_the_data(run) if objective.model else {}),
        "optimizer": run.plan.spec.optimizer,
        "names": list(objective.names),
        **_plain(summary.end),
        **summary.own_keys(),
        "steps": run.steps,
        "best_step": run.best_step,
        "learning_rate": run.plan.rate,
        "schedule": run.plan.schedule,
        "scale": objective.scale,
        "scaled": None if objective.scale == "none" else _plain(summary.scaled),
        "condition_number": None if curvature is None else curvature.condition,
        "status": verdict.status,
        "causes": list(verdict.causes),
        "stable_below": None if run.plan.limit is None else run.plan.limit.rate,
        "steps_left": verdict.steps_left,
        "exact": _plain(best) | {"method": summary.optimum.method if best and summary.optimum else None},
        "verdict": verdict.text,
        "fixes": [
            {"label": fix.label, "options": dict(fix.options), "without": list(fix.without)}
            for fix in verdict.fixes
        ],
    }


def _plain(point: Point | None) -> dict[str, Any]:
    """A point that is not known has the same keys, each with None."""
    return {field.name: np.asarray(getattr(point, field.name, None)).tolist() for field in fields(Point)}


def _about_the_data(run: Run) -> dict[str, Any]:
    data = run.data
    spec = run.plan.spec
    confusions = _confusions(run)
    counts = {part: len(rows.y) for part, rows in run.model.examples.parts.items()}
    return {
        "features": list(run.model.terms) or [feature.name for feature in data.features],
        "target": data.target.name,
        "rows": data.rows,
        "train_rows": run.objective.rows,
        "validation_rows": counts.get("validation", 0),
        "test_rows": counts.get("test", 0),
        "dropped_rows": len(data.dropped),
        "dropped_at": data.dropped[:_MOST_DROPPED].tolist(),
        "model": spec.model,
        "classes": run.model.examples.class_names,
        "test_rmse": _defined(run.test_rmse),
        "hidden": list(spec.hidden or ()) if spec.uses("hidden") else [],
        "accuracy": run.scores["train"].accuracy,
        "test_accuracy": run.test_accuracy,
        "threshold": spec.threshold if spec.uses("threshold") else None,
        "confusion": confusions.get("train"),
        "validation_confusion": confusions.get("validation"),
        "test_confusion": confusions.get("test"),
        "scores": {
            name: {key: _defined(score) for key, score in asdict(scores).items()}
            for name, scores in run.scores.items()
        },
    }


def _defined(score: Any) -> Any:
    """A typed hypothesis may be undefined on a test row, and JSON has no NaN."""
    return None if isinstance(score, float) and not math.isfinite(score) else score
