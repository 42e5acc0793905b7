"""Scripts with validation rows, early stopping and a threshold, run and held against gdviz."""

from dataclasses import replace

import numpy as np
import pytest

from gdviz.explain.scripts import STYLES, script_for
from gdviz.training.execute import execute
from tests.support import experiment_of, noisy, run_of

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:keras")

SPLIT = {"validation_fraction": 0.3, "test_fraction": 0.2, "early_stopping": 3, "steps": 200}
CASES = {
    "line": {"degree": 4, "scale": "standard", "l2": 0.001, "cost": "sse", "optimizer": "momentum"},
    "classifier": {"model": "logistic", "degree": 3, "scale": "standard", "threshold": 0.8, "batch_size": 5},
    "network": {"model": "softmax", "hidden": (3,), "optimizer": "momentum", "learning_rate": 0.2},
    "hypothesis": {
        "hypothesis": "best*x1 + part*x2 + c",
        "scale": "standard",
        "optimizer": "momentum",
        "split": "last",
    },
}


def stopped(options):
    model = "logistic" if "model" in options else "linear"
    return run_of(experiment_of(*noisy(model, rows=40, seed=1), **SPLIT | options))


def printed(run, style):
    lines = []
    exec(script_for(run.plan, run.steps, style), {"print": lambda *items: lines.append(items)})
    return {items[0].removesuffix(":"): items[1] for items in lines if len(items) == 2}


def expected_scores(run):
    scores = {}
    for part, rows in run.model.examples.parts.items():
        prefix = "" if part == "train" else f"{part} "
        if run.plan.spec.model != "softmax":
            scores[prefix + "RMSE"] = run.scores[part].rmse
        if run.plan.spec.output.classifies:
            scores[prefix + "accuracy"] = run.scores[part].accuracy
        if run.plan.spec.model == "logistic":
            (_true, false_alarms), (misses, hits) = run.model.confusion(
                rows, run.end, run.plan.spec.threshold
            )
            precision, recall = hits / (hits + false_alarms), hits / (hits + misses)
            scores[prefix + "precision"] = precision
            scores[prefix + "recall"] = recall
            scores[prefix + "F1"] = 2 / (1 / precision + 1 / recall)
    return scores


def assert_repeats(run, style):
    results = printed(run, style)
    assert results.get("best step") == run.best_step
    expected = expected_scores(run)
    assert {label: results[label] for label in expected} == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("name", CASES)
def test_every_style_keeps_the_same_step_and_has_the_same_scores(name):
    run = stopped(CASES[name])
    assert 0 < run.best_step < run.steps < SPLIT["steps"]
    for style in STYLES:
        assert_repeats(run, style)


@pytest.mark.parametrize("style", STYLES)
def test_a_start_that_nothing_beats_is_kept(style):
    rows = stopped({"steps": 0}).model.examples.validation
    best = np.linalg.lstsq(np.column_stack([rows.x, np.ones(len(rows.y))]), rows.y)[0]
    run = stopped({"learning_rate": 0.1, "start": best.tolist(), "steps": 400})
    assert run.best_step == 0
    assert_repeats(run, style)


def test_each_step_is_an_epoch_once_the_run_takes_all_rows():
    planned = stopped({"batch_size": 5, "learning_rate": 0.02, "degree": 4, "scale": "standard"}).plan
    *_earlier, run = execute(replace(planned, all_rows_from=2 * planned.steps_an_epoch))
    assert run.best_step > run.plan.all_rows_from
    assert_repeats(run, "numpy")


def test_a_threshold_that_no_row_reaches_scores_zero():
    run = stopped({"model": "logistic", "threshold": 0.99, "steps": 1, "early_stopping": None})
    results = printed(run, "numpy")
    assert [results[f"validation {name}"] for name in ("precision", "recall", "F1")] == [0, 0, 0]
