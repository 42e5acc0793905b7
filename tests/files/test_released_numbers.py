"""Files of earlier format versions give the numbers that their release gave for them."""

import json

import pytest

from gdviz import lessons
from gdviz.diagnosis.status import assess
from gdviz.files.experiment_file import load
from gdviz.training.execute import complete
from tests.support import DATA

RELEASED = json.loads((DATA / "version-1-numbers.json").read_text("utf-8"))


def experiments():
    yield "version-1.gdviz", load(DATA / "version-1.gdviz").experiment
    for path in sorted((DATA / "version-1-lessons").glob("*.toml")):
        for number, step in enumerate(lessons.load(path).steps, 1):
            yield f"{path.stem[3:]} step {number}", step.experiment
            if step.solution:
                yield f"{path.stem[3:]} step {number} solved", step.solution


def test_every_run_ends_where_it_did():
    seen = set()
    for name, experiment in experiments():
        for number, spec in enumerate(experiment.specs, 1):
            run = complete(experiment.data, spec)
            seen.add(key := f"{name} run {number}")
            then = RELEASED[key]
            assert (run.steps, run.plan.rate, assess(run)) == (then["steps"], then["rate"], then["status"]), (
                key
            )
            assert run.objective.coordinates.to_data(run.end) == pytest.approx(
                then["end"], rel=1e-8, abs=1e-10
            ), key
    assert seen == RELEASED.keys()


@pytest.mark.parametrize(
    ("function", "optimizer", "rate", "steps", "cost"),
    [
        ("sqrt(x^2+y^2)", "gd", 2e-08, 1000000, 1.39421356244383),
        ("sqrt(x^2+y^2)", "momentum", 6e-09, 1000000, 1.3542141024282777),
        ("2*x+20000/x", "gd", 5e-06, 1000000, 449.2599230595308),
        ("2*x+20000/x", "momentum", 1e-06, 1000000, 419.77572029857265),
        ("rosenbrock", "gd", 0.0007, 59430, 6.232880925128016e-16),
    ],
)
def test_a_function_keeps_the_auto_rate_that_0_2_0_gave_it(function, optimizer, rate, steps, cost):
    source = f'version = 2\n[experiment]\nfunction = "{function}"\nsettings.optimizer = "{optimizer}"\n'
    (step,) = lessons.parse(source + '[[steps]]\ntask = "Play"', "old").steps
    run = complete(None, step.experiment.spec)
    assert (run.plan.rate, run.steps, run.cost) == (rate, steps, pytest.approx(cost, rel=1e-6, abs=1e-10))
