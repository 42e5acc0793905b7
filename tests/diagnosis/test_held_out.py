"""Verdicts that rest on rows held out: overfitting, underfitting, rare classes and early stopping."""

import re

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import recall_score

import gdviz
from gdviz.diagnosis.verdict import diagnose
from gdviz.state.captions import verdict_tone
from gdviz.training.trials import Trials
from tests.support import inner

NETWORK = {"hidden": [16], "optimizer": "adam", "learning_rate": 0.03}


def wavy(seed, rows):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 1, rows)
    return x, np.sin(2 * np.pi * x) + random.normal(0, 0.2, rows)


def rare(seed, rows=1_000):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 3))
    return x, 1 * (random.logistic(size=rows) < 0.9 * x[:, 0] - 3.5)


def tone(run):
    return verdict_tone(diagnose(inner(run)))


@pytest.mark.parametrize("split", ["last", "random"])
@pytest.mark.parametrize("validation", [0, 0.25])
def test_other_targets_in_the_test_rows_change_no_remedy(split, validation):
    x, y = wavy(0, 28)
    options = {"degree": 11, "test_fraction": 0.25 if validation else 0.5, "split": split}
    run = gdviz.fit(x, y, validation_fraction=validation, **options)
    is_test = inner(run).model.examples.is_test
    assert run.causes == ["overfit"] and run.fixes
    for other in (run.predict(x), -y):
        changed = gdviz.fit(x, np.where(is_test, other, y), validation_fraction=validation, **options)
        assert changed.fixes == run.fixes


def test_a_trial_on_a_sample_trains_on_no_test_row():
    run = inner(gdviz.fit(*rare(0), model="logistic", test_fraction=0.3, steps=1))
    trial = Trials(run).run({}, 1e6, most_rows=300)
    assert trial.data.rows == 300 and not run.model.examples.is_test[trial.data.kept].any()


@pytest.mark.parametrize("seed", range(3))
def test_no_remedy_is_offered_for_random_labels(seed):
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(120, 25)), random.integers(0, 2, 120)
    run = gdviz.fit(x, y, model="logistic", l2=1e-4, test_fraction=0.5)
    assert "overfit" in run.causes and not run.fixes


def test_a_network_that_overfits_its_validation_rows_is_offered_early_stopping():
    random = np.random.default_rng(0)
    x = random.normal(size=(560, 5))
    y = x[:, 0] + random.normal(0, 0.7, 560)
    options = NETWORK | {"validation_fraction": 0.5, "steps": 1_000}
    run = gdviz.fit(x[:60], y[:60], **options)
    assert "overfit" in run.causes and "on the validation rows" in run.verdict
    (fix,) = (fix for fix in run.fixes if fix.code == "stop")
    stopped = gdviz.fit(x[:60], y[:60], **options | fix.options)
    before, after = (np.mean((each.predict(x[60:]) - y[60:]) ** 2) for each in (run, stopped))
    assert after < 0.8 * before
    assert (stopped.status, stopped.causes, stopped.fixes, tone(stopped)) == ("stopped-early", [], [], "good")
    assert f"of step {stopped.best_step}," in stopped.verdict
    assert f"at step {stopped.steps}, after 200 epochs" in stopped.verdict
    cut = gdviz.fit(x[:60], y[:60], **options | fix.options | {"steps": stopped.steps - 1})
    assert f"of step {stopped.best_step}," in cut.verdict and "went on to its end" in cut.verdict


def test_a_best_step_of_zero_has_learnt_nothing():
    x = np.tile(np.linspace(-1, 1, 5), 4)
    y = np.r_[np.ones(15), -np.ones(5)] * (1 + x)
    run = gdviz.fit(x, y, validation_fraction=0.25, split="last", early_stopping=5)
    assert (
        run.best_step == 0 and run.verdict.startswith("The model has learnt nothing") and tone(run) == "warn"
    )


@pytest.mark.parametrize("seed", range(4))
def test_the_errors_of_an_underfit_are_those_of_ridge_regression(seed):
    x, y = wavy(seed, 80)
    run = gdviz.fit(x, y, degree=9, l2=0.01, validation_fraction=0.4, split="last")
    assert run.causes == ["underfit"] and "under the penalty λ = 0.01" in run.verdict
    powers = x[:, None] ** np.arange(1, 10)
    stated = re.search(r"from (\S+) to (\S+)\.$", run.verdict).groups()
    for l2, number in zip((0.01, run.fixes[0].options["l2"]), stated, strict=True):
        ridge = Ridge(48 * l2, solver="svd").fit(powers[:48], y[:48])
        rmse = np.sqrt(np.mean((ridge.predict(powers[48:]) - y[48:]) ** 2))
        assert float(number) == pytest.approx(rmse, rel=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_the_penalised_run_gets_the_warning_where_it_is_the_worse(seed):
    runs = [gdviz.fit(*wavy(seed, 60), degree=9, test_fraction=0.4, l2=l2) for l2 in (0, 0.01)]
    assert runs[0].test_rmse < runs[1].test_rmse
    assert [tone(run) for run in runs] == ["good", "warn"]


def test_too_few_terms_are_named_only_to_one_who_holds_rows_out():
    x, y = wavy(0, 60)
    assert gdviz.fit(x, y).causes == []
    assert gdviz.fit(x, 2 * x + y - np.sin(2 * np.pi * x), validation_fraction=0.3).causes == []
    run = gdviz.fit(x, y, validation_fraction=0.3)
    assert run.causes == ["underfit"] and run.fixes[0].options["degree"] >= 3


@pytest.mark.parametrize(("seed", "label"), [(0, 1), (1, 1), (2, 0)])
def test_a_rare_class_is_counted_and_a_threshold_finds_more_of_it(seed, label):
    x, y = rare(seed, 6_000)
    y = y if label else 1 - y
    run = gdviz.fit(x[:1_000], y[:1_000], model="logistic")
    peer = LogisticRegression(C=1e9).fit(x[:1_000], y[:1_000])
    is_rare = y[:1_000] == label
    found = np.sum(peer.predict(x[:1_000])[is_rare] == label)
    assert run.causes == ["rare-class"] and f"finds {found} of the {is_rare.sum()} " in run.verdict
    assert "does about as well" in run.verdict and "best" not in run.verdict
    threshold = run.fixes[0].options["threshold"]
    assert recall_score(y[1_000:], run.predict(x[1_000:]) >= threshold, pos_label=label) > 0.2
    moved = gdviz.fit(x[:1_000], y[:1_000], model="logistic", threshold=threshold)
    accuracy = np.mean((moved.predict(x[:1_000]) >= threshold) == y[:1_000])
    assert moved.causes == [] and f"({accuracy:.0%} of" in moved.verdict and "boundary" not in moved.verdict


@pytest.mark.parametrize(
    "options", [{"model": "softmax"}, {"model": "logistic", "hidden": [2], "steps": 300}]
)
def test_softmax_and_networks_are_told_of_a_rare_class(options):
    x, y = rare(3, 500)
    if options["model"] == "softmax":
        y = np.where(y, 1, 2 * (x[:, 1] + np.random.default_rng(0).normal(size=500) > 0))
    run = gdviz.fit(x, y, **options)
    assert "rare-class" in run.causes and "answers “1”" in run.verdict


def test_another_start_holds_the_same_rows_out():
    x, y = wavy(0, 30)
    options = {"hidden": [3], "test_fraction": 0.3, "steps": 0}
    run = gdviz.fit(x, y, **options)
    same_rows = Trials(inner(run)).on_the_same_rows({"seed": 5})
    other = gdviz.fit(x, y, **options | same_rows)
    assert np.array_equal(inner(other).model.examples.is_test, inner(run).model.examples.is_test)
    assert np.allclose(inner(other).plan.start, inner(gdviz.fit(x, y, seed=5, **options)).plan.start)


def test_trials_that_ran_out_of_work_before_they_learnt_are_not_quoted(monkeypatch):
    x, y = gdviz.generate("circle", size=60)
    options = {"model": "logistic", "hidden": [16]}
    assert "In trials" in gdviz.fit(x, y, **options).verdict
    monkeypatch.setattr("gdviz.training.trials.TRIAL_WORK", 1)
    monkeypatch.setattr("gdviz.engine.descent._CHUNK_WORK", 10_000)
    verdict = gdviz.fit(x, y, **options).verdict
    assert "Only test rows can tell" in verdict and "In trials" not in verdict
