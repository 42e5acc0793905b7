"""One entry is all that a new optimizer, cost, model, schedule, activation or initializer needs."""

import runpy
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gdviz
from gdviz.cli import main
from gdviz.core.catalog.activations import ACTIVATIONS, INITIALIZERS, Activation, Initializer
from gdviz.core.catalog.costs import COSTS, Cost
from gdviz.core.catalog.optimizers import CONVENTIONS, OPTIMIZERS, SCHEDULES, Optimizer, Rule, Schedule
from gdviz.core.catalog.outputs import OUTPUTS, Output
from gdviz.core.settings.fields import OPTIONS
from gdviz.core.settings.spec import RunSpec
from gdviz.explain import notation
from gdviz.explain.scripts import STYLES, save_script, script_for
from gdviz.explain.working import working_for
from gdviz.formulas.layout import as_text
from gdviz.formulas.tree import parse
from gdviz.objectives.models.model import Coordinates
from gdviz.objectives.objective import Objective
from gdviz.training.auto import make_plan
from gdviz.training.recording import whole_trace
from gdviz.training.run import Run
from gdviz.ui.sidebar.sidebar import Sidebar
from tests.explain.test_scripts import printed
from tests.graph.cases import computation_of, graphs_of, scene_for
from tests.networks.layered import layered_run
from tests.networks.test_scripts import assert_repeats
from tests.support import experiment_of, noisy, parameters_of, run_of

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:keras")
ADAMAX = Rule(
    (
        "v = beta1 * v + (1 - beta1) * g",
        "u = max(beta2 * u, abs(g))",
        "p = p - rate / (1 - beta1^t) * v / (u + epsilon)",
    ),
    constants={"beta1": 0.9, "beta2": 0.999, "epsilon": 1e-7},
)
NEW = {
    "optimizer": (OPTIMIZERS, Optimizer("Adamax", ADAMAX, ADAMAX)),
    "cost": (COSTS, Cost("Cauchy", "log(1 + (H - y)^2)", ("linear", "new"))),
    "model": (OUTPUTS, Output("Softsign", "2 * z / (1 + abs(z))")),
    "schedule": (SCHEDULES, Schedule("Inverse", "1 / (1 + 9 * k / T)")),
}


@pytest.fixture
def run(monkeypatch):
    for option, (table, entry) in NEW.items():
        monkeypatch.setitem(table, "new", entry)
        monkeypatch.setitem(OPTIONS[option].values.choices, "new", entry.label)  # as on import
    return run_of(experiment_of(*noisy(), learning_rate=0.05, steps=20, **dict.fromkeys(NEW, "new")))


@pytest.mark.parametrize("style", STYLES)
def test_they_get_scripts(run, style, tmp_path, capsys):
    save_script(tmp_path / "s.py", run.plan, run.steps, style)
    runpy.run_path(str(tmp_path / "s.py"))
    assert_allclose(printed(capsys.readouterr().out), parameters_of(run), rtol=1e-6)


def test_they_get_formulas_a_working_and_controls(run):
    spec = run.plan.spec
    assert "u ← max(β₂·u, |g|)" in map(as_text, notation.rule(spec))
    assert as_text(notation.cost_formula(spec)) == "cost = (1/m)Σlog(1 + (H(xᵢ) − yᵢ)²)"
    assert "|XW + b|" in as_text(notation.hypothesis(spec, 5)).replace("(XW + b)", "XW + b")
    working = working_for(run.objective, run, 3, 0)
    assert_allclose(working.table(0, 99)[:, -3:].sum(0), run.trace.gradient[3])
    ends = [float(line.rpartition("= ")[2]) for line in working.sections[2][1] if line[0] in "Wb"]
    assert_allclose(ends, run.trace.parameters[4], rtol=1e-5)
    assert [name for name in ("convention", "momentum", "beta1", "rho") if spec.uses(name)] == ["beta1"]


def test_the_working_shows_every_feature_or_says_that_it_does_not():
    few, many = (run_of(experiment_of(*noisy(features=count), steps=1)) for count in (5, 12))
    assert working_for(few.objective, few, 0, 0).headings[:5] == ["x1", "x2", "x3", "x4", "x5"]
    assert "3 of the 12 features" in working_for(many.objective, many, 0, 0).caption


def test_an_unknown_objective_gets_the_update_and_a_message_for_a_script():
    bowl = Objective(Coordinates(["x"]), lambda backend, arrays, parameters, batch: (parameters[0] - 3) ** 2)
    plan = make_plan(bowl, RunSpec(learning_rate=0.1, steps=2))
    run = Run(plan, whole_trace(plan))
    working = working_for(run.objective, run, 0, 0)
    assert "0 − 0.1·(−6) = 0.6" in working.as_text()
    assert "tabular" not in working.as_latex() and not np.size(working.table(0, 5))
    with pytest.raises(gdviz.InputError, match="cannot write a script"):
        script_for(plan, 2, "numpy")


def test_the_sidebar_shows_an_optimizers_own_constants_with_the_conventions_defaults(open_window):
    user = open_window("sample:line", steps=3)
    controls = user.window.findChild(Sidebar).controls
    constants = {name for each in OPTIMIZERS.values() for name in each.keras.constants}
    assert not any(controls[name].isVisible() for name in ("convention", *constants))
    user.session.change(unfolded=frozenset({"rule"}))
    for optimizer, convention in product(OPTIMIZERS, CONVENTIONS):
        user.session.set_options(optimizer=optimizer, convention=convention)
        user.wait()
        defaults = OPTIMIZERS[optimizer].rule(convention).constants
        shown = {
            name: float(controls[name].field.placeholderText())
            for name in constants
            if controls[name].isVisible()
        }
        assert shown == defaults
        assert controls["convention"].isVisible() == (optimizer != "gd")


def test_constants_and_the_convention_are_flags_and_are_saved(tmp_path, capsys):
    saved = str(tmp_path / "run.gdviz")
    flags = ["--optimizer", "adamw", "--convention", "torch", "--beta1", "0.5", "--weight-decay", "0.2"]
    assert main(["fit", "sample:line", "--lr", "0.1", "--steps", "5", "--save", saved, *flags]) == 0
    assert main(["code", saved, "--style", "torch"]) == 0
    script = capsys.readouterr().out
    assert "beta1 = 0.5\nbeta2 = 0.999\nepsilon = 1e-08\nweight_decay = 0.2\n" in script
    assert "torch.optim.AdamW(" in script


NEW_ACTIVATIONS = {
    "leaky-one": Activation("Leaky", "max(z, 0.1*z)"),
    "plain": Activation("Plain", "z"),
    "swish": Activation("Swish", "z * sigmoid(z)"),
}
NEW_INITIALIZERS = {
    "wide": Initializer("Wide", "normal", "sqrt(3 / inputs)"),
    "with-biases": Initializer("With biases", "uniform", "1 / sqrt(inputs)", draws_biases=True),
}
NEW_LAYERS = [("leaky-one", "wide"), ("plain", "with-biases"), ("swish", "glorot")]
XOR = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]


@pytest.fixture
def new_layers(monkeypatch):
    tables = {"activation": (ACTIVATIONS, NEW_ACTIVATIONS), "init": (INITIALIZERS, NEW_INITIALIZERS)}
    for option, (table, entries) in tables.items():
        for name, entry in entries.items():
            monkeypatch.setitem(table, name, entry)
            monkeypatch.setitem(OPTIONS[option].values.choices, name, entry.label)  # as on import


@pytest.mark.parametrize(("activation", "init"), NEW_LAYERS)
def test_new_layers_get_scripts(new_layers, activation, init, tmp_path, capsys):
    run = layered_run("linear", hidden=(3, 2), activation=activation, init=init, l2=0.01, test_fraction=0.2)
    for style in STYLES:
        assert_repeats(run, style, tmp_path, capsys)
        assert "W1 = np.array" not in script_for(run.plan, run.steps, style)  # it is drawn from the seed


@pytest.mark.parametrize(("activation", "init"), NEW_LAYERS)
def test_new_layers_get_a_working_and_a_graph(new_layers, activation, init):
    scene = scene_for(*noisy(rows=7), hidden=[3, 2], activation=activation, init=init, start=None)
    run = scene.run
    for parameter in range(run.objective.size):
        working = working_for(run.objective, run, scene.now, parameter)
        shares = working.table(0, working.rows)[:, -len(working.parameters) :]
        assert_allclose(shares.sum(0), run.trace.gradient[scene.now, working.parameters], atol=1e-10)
        assert "\\" not in working.as_text()
        computation = computation_of(scene, 2, parameter)
        nudge = 1e-6 * np.eye(run.objective.size)[parameter]
        above, below = (computation.loss_at(computation.point + sign * nudge) for sign in (1, -1))
        for graph in graphs_of(computation):
            gradient = graph.gradients[graph.node_of(parameter).name][0]
            assert_allclose(gradient, (above - below) / 2e-6, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize(
    ("activation", "form"),
    [
        ("relu", "relu(X·W₁ + b₁)"),
        ("plain", "(X·W₁ + b₁)"),
        ("leaky-one", "max((X·W₁ + b₁), 0.1·(X·W₁ + b₁))"),
        ("swish", "((X·W₁ + b₁)·sigmoid((X·W₁ + b₁)))"),
    ],
)
def test_the_equation_applies_an_activation_to_the_whole_sum(new_layers, activation, form):
    run = layered_run("linear", hidden=(2,), activation=activation, steps=0)
    assert run.objective.model.equation(run.end) == f"H(X) = {form}·W₂ + b₂"


@pytest.mark.parametrize(
    ("text", "bounds", "can_die", "can_saturate", "slope"),
    [
        ("tanh(z)", (-1, 1), False, True, "1 - h^2"),
        ("sigmoid(z)", (0, 1), False, True, "h * (1 - h)"),
        ("relu(z)", (0, np.inf), True, False, "step(h)"),
        ("softplus(z)", (0, np.inf), False, True, "sigmoid(z)"),
        ("z", (-np.inf, np.inf), False, False, "1"),
        ("max(z, 0.01*z)", (-np.inf, np.inf), False, False, "1 - step(0.01*z - z) + 0.01 * step(0.01*z - z)"),
        ("2 * sigmoid(z)", (0, 2), False, True, "2 * (sigmoid(z) * sigmoid(-z))"),
    ],
)
def test_an_activations_shape_follows_from_its_formula(text, bounds, can_die, can_saturate, slope):
    activation = Activation("New", text)
    assert (activation.bounds, activation.can_die, activation.can_saturate) == (bounds, can_die, can_saturate)
    assert activation.written_slope == parse(slope)


def test_only_an_activation_with_a_flat_side_has_dead_units(new_layers):
    all_sums_negative = [-1, -2, -3, -1, -1, -2, 1, -1, 0]
    options = {"model": "logistic", "hidden": [2], "learning_rate": 0.1, "steps": 2_000}
    causes = {
        activation: gdviz.fit(*XOR, activation=activation, start=all_sums_negative, **options).causes
        for activation in ("relu", "leaky-one", "plain")
    }
    assert "dead-units" in causes.pop("relu")
    assert not {"dead-units", "saturated-units"} & {*causes["leaky-one"], *causes["plain"]}


def test_a_new_initializer_draws_what_it_says(new_layers):
    run = gdviz.fit(*noisy(), hidden=[50, 40], init="wide", scale="none", steps=0)
    weights, bias = run.layers[1]
    assert np.var(weights) == pytest.approx(3 / 50, rel=0.1) and not np.any(bias)
    run = gdviz.fit(*noisy(), hidden=[50, 40], init="with-biases", scale="none", steps=0)
    for values in run.layers[1]:
        assert np.abs(values).max() == pytest.approx(0.95 / 50**0.5, rel=0.05 / 0.95)
