import math
import re
from decimal import Decimal

import numpy as np
import pytest

import gdviz
from gdviz.core.i18n import LANGUAGES
from gdviz.lessons import course
from gdviz.runs.execute import complete
from gdviz.runs.predict import predict_typed
from tests.support import DATA, WORKED, run_of

STEPS = [(name, number) for name, lesson in course().items() for number in range(len(lesson.steps))]
NUMBER = re.compile(r"(?<![A-Za-z\d.])−?\d+(?:,\d{3})*(?:\.\d+)?")


def texts(step):
    return [text for text in (step.ask, step.task, step.explain) if text]


def facts_of(run):
    data, trace, plan = run.data, run.trace, run.plan
    public = gdviz.Run(run)
    errors = run.predictor.predict(data.x, plan.start) - data.y
    yield from (
        *public.history.weights[[0, min(1, run.steps), -1]].flat,
        *public.history.bias[[0, min(1, run.steps), -1]],
    )
    yield from (*trace.gradient[0], trace.cost[0], run.cost, run.steps, plan.rate, public.stable_below)
    yield from (
        run.steps_to_within_a_percent,
        run.landscape.curvature.condition,
        run.test_rmse,
        run.scores["train"].rmse,
    )
    yield from (plan.spec.momentum, plan.spec.degree, plan.spec.l2, plan.spec.epochs, plan.batch_size)
    yield from (
        plan.steps_an_epoch,
        run.landscape.rows,
        data.rows - run.landscape.rows,
        data.x.max(),
    )
    yield from (errors[-1], errors[-1] ** 2, 100 * (run.scores["train"].accuracy or math.nan))
    if plan.limit:
        yield float(plan.limit.below(5))
    if public.exact:
        yield from (public.exact.cost, *public.exact.weights)
    if trace.size == 1:
        yield gdviz.ternary_search(public).weight


def facts(step):
    yield 2  # of the square, and of log 2
    for experiment in filter(None, (step.experiment, step.solution)):
        for spec in experiment.specs:
            yield from facts_of(complete(experiment.data, spec))
    if step.display.predict:
        typed = [float(value) for value in step.display.predict.split(",")]
        yield from (*typed, *predict_typed(run_of(step.experiment), step.display.predict).values)


@pytest.mark.parametrize(("name", "number"), STEPS)
def test_every_number_that_a_lesson_states_comes_out_of_its_runs(name, number):
    step = course()[name].steps[number]
    known = np.array([fact for fact in facts(step) if fact is not None], float)
    for stated in (found for text in texts(step) for found in NUMBER.findall(text.by_language["en"])):
        value = Decimal(stated.replace(",", "").replace("−", "-"))
        last_digit = (value.normalize() if value > 1e5 else value).as_tuple().exponent
        slack = 0.5 * 10.0**last_digit if last_digit or value > 1_000 else 1e-6
        assert (np.abs(known - float(value)) <= slack).any(), stated


@pytest.mark.parametrize(("name", "number"), STEPS)
def test_a_step_asks_tries_and_explains_in_both_languages_with_the_same_numbers(name, number):
    lesson = course()[name]
    step = lesson.steps[number]
    assert len(texts(step)) == 3 and (step.answer is None) == (not step.choices)
    for text in (lesson.title, *texts(step)):
        assert text.by_language.keys() == LANGUAGES.keys()
        assert sorted(NUMBER.findall(text.by_language["en"])) == sorted(
            NUMBER.findall(text.by_language["ko"])
        )


@pytest.mark.parametrize(("name", "number"), [(n, k) for n, k in STEPS if course()[n].steps[k].goal])
def test_a_goal_is_open_at_first_and_its_solution_reaches_it(name, number):
    step = course()[name].steps[number]
    assert not step.goal.reached(run_of(step.experiment))
    assert step.goal.reached(run_of(step.solution))


def test_the_course_starts_with_the_worked_examples():
    assert list(course())[:5] == ["first-line", "one-weight", "exam-scores", "three-features", "mini-batches"]
    for name in ("first-line", "one-weight", "exam-scores"):
        assert run_of(course()[name].experiment).cost == pytest.approx(
            WORKED[name]["history"][-1]["cost"], rel=1e-3, abs=1e-9
        )
    table = np.loadtxt(DATA / "three-features.csv", delimiter=",", skiprows=1)
    for name, low, high in (("three-features", 8.00133, 8.00135), ("mini-batches", 7.98, 8.02)):
        run = run_of(course()[name].experiment)
        assert np.array_equal(run.data.x, table[:, :3]) and low < run.test_rmse < high
