import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gdviz
from gdviz.core.catalog.activations import ACTIVATIONS, Activation
from gdviz.core.settings.fields import OPTIONS
from gdviz.explain.graph import computation_for
from gdviz.explain.working import working_for
from gdviz.formulas.layout import as_text
from tests.networks.layered import layered_run
from tests.user import cells

CASES = [
    {},
    {"l2": 0.05, "batch_size": 3, "optimizer": "adam", "bias": False},
    {"hidden": (3, 2), "activation": "relu", "optimizer": "momentum", "scale": "whiten", "l2": 0.1},
    {"model": "logistic", "hidden": (3,), "activation": "sigmoid", "init": "normal", "bias": False},
    {"model": "linear", "hidden": (3,), "features": 1, "l2": 0.01, "cost": "half-mse"},
    {"model": "linear", "hidden": (3,), "cost": "huber", "batch_size": 5, "optimizer": "rmsprop"},
    {"model": "linear", "hidden": (3,), "cost": "mae", "scale": "none"},
    {"model": "linear", "hidden": (3,), "cost": "sse", "batch_size": 5, "l2": 0.1},
]
FUNCTIONS = {
    "exp": np.exp,
    "log": np.log,
    "tanh": np.tanh,
    "sqrt": np.sqrt,
    "sign": np.sign,
    "clip": np.clip,
    "max": max,
    "relu": lambda z: max(z, 0),
    "σ": lambda z: 1 / (1 + np.exp(-z)),
}


def value_of(side):
    """What a calculator makes of one side of a printed equation; None if it has symbols."""
    text = side.translate(str.maketrans({"−": "-", "·": "*", "×": "*", "√": "sqrt"}))
    plain = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda power: f"**({power[0].translate(plain)})", text)
    text = re.sub(r"(?<=[\d)])\(", "*(", text)
    if not re.fullmatch(r"[-+*/()., \d]+", re.sub("|".join(FUNCTIONS), "", text)):
        return None
    return eval(text, dict(FUNCTIONS))


@pytest.mark.parametrize("options", CASES, ids=str)
def test_every_printed_line_adds_up(options):
    check_printed_lines(layered_run(rows=7, **options))


@pytest.mark.parametrize(
    ("formula", "written"),
    [("max(z, 0.1*z)", "0.1(XW₁ + b₁))"), ("z", "XW₁ + b₁"), ("z*sigmoid(z)", "(XW₁ + b₁)·σ")],
)
def test_a_new_activation_needs_only_its_formula(formula, written, monkeypatch):
    monkeypatch.setitem(ACTIVATIONS, formula, Activation("New", formula))
    monkeypatch.setitem(OPTIONS["activation"].values.choices, formula, "New")
    run = layered_run(rows=7, model="logistic", hidden=(2,), activation=formula)
    check_printed_lines(run)
    assert written in as_text(working_for(run.objective, run, 5, 0).sections[0][1][0])
    graphs = [computation_for(run.objective, run, 5, row, 0).foldings()[0]() for row in range(7)]
    slopes = [graph.gradients[graph.node_of(0).name] for graph in graphs]
    assert np.mean(slopes) == pytest.approx(run.trace.gradient[5, 0])
    unit = graphs[0].in_layer("h0")
    assert value_of(unit.rule.format(f"({unit.operands[0]:f})")) == pytest.approx(unit.value, abs=1e-5)


@pytest.mark.parametrize("options", CASES, ids=str)
def test_the_table_and_the_graph_agree_on_the_slope_by_a_units_sum(options):
    run = layered_run(rows=7, **options)
    working = working_for(run.objective, run, 5, 0)
    slopes = working.table(0, 7)[:, -len(working.parameters) - 1]
    for slope, row in zip(slopes, working.dataset_rows(0, 7), strict=True):
        graph = computation_for(run.objective, run, 5, row, 0).foldings()[0]()
        assert slope == pytest.approx(graph.gradients[graph.in_layer("z0").name][0])


def check_printed_lines(run):
    for parameter in range(run.objective.size):
        working = working_for(run.objective, run, 5, parameter)
        assert parameter in working.parameters
        for _title, sources in working.sections[1:]:
            for line in map(as_text, sources):
                *_symbols, filled, result = line.split(" = ")
                if filled == "z":  # the output of a linear model, as it is
                    continue
                assert value_of(filled) is not None, line
                terms = [float(digits) for digits in re.findall(r"\d+\.?\d*", filled)]
                assert value_of(filled) == pytest.approx(value_of(result), rel=1e-4, abs=2e-5 * max(terms)), (
                    line
                )


@pytest.mark.parametrize("options", CASES, ids=str)
def test_the_rows_add_up_to_the_step_that_was_taken(options):
    run = layered_run(rows=7, **options | {"l2": 0})
    for parameter in range(run.objective.size):
        working = working_for(run.objective, run, 5, parameter)
        table = working.table(0, working.rows)
        assert table.shape == (working.rows, len(working.headings))
        shares = table[:, -len(working.parameters) :]
        assert_allclose(shares.sum(0), run.trace.gradient[5, working.parameters], atol=1e-10)
        updated = value_of(as_text(working.sections[-1][1][-1]).split(" = ")[-1])
        assert updated == pytest.approx(run.trace.parameters[6, working.parameters[-1]], rel=1e-5)


def test_a_large_network_shows_a_few_weights_and_counts_the_rest():
    run = layered_run(hidden=(40, 40), steps=2)
    working = working_for(run.objective, run, 1, run.objective.names.index("W2[30,7]"))
    names = [run.objective.names[parameter] for parameter in working.parameters]
    assert names == ["W2[30,7]", "W2[31,7]", "W2[32,7]", "b2[7]"]
    assert "h2.7" in working.caption
    assert "1,879" in working.caption
    assert working.headings[:3] == ["h1.30", "h1.31", "h1.32"]
    assert max(len(as_text(line)) for _title, sources in working.sections for line in sources) < 220


def test_labels_are_shown_and_stay_text():
    run = layered_run(labels=("50% & up", "b_$", "c"))
    working = working_for(run.objective, run, 0, 0)
    assert {line[2] for line in working.cells(0, 23, 5)} == {"50% & up [1]", "b_$ [2]", "c [3]"}
    assert r"50\% \& up [1]" in working.as_latex()
    assert "50% & up" not in working.as_latex()


def test_the_panels_follow_a_network(open_window):
    user = open_window("sample:xor", hidden=(3,), steps=20)
    user.session.change_display(weight=10)
    panel = user.panel("working")
    assert "adds to ∂cost/∂W2[2,1]" in panel.working.headings
    assert len(cells(panel.grid)[0]) == len(panel.working.headings)
    assert "h₁ = tanh(XW₁ + b₁)" in panel.formulas.accessibleName()
    assert "W1 = tf.Variable(glorot(2, 3)" in user.panel("code").fields["tensorflow"].toPlainText()


@pytest.mark.parametrize("y", [[2, 4, 6], [2, 5, 5.5]])
@pytest.mark.parametrize("options", [{}, {"hypothesis": "a*x + b", "scale": "standard"}])
def test_the_slopes_at_the_bottom_are_shown_as_zero(y, options):
    run = gdviz.fit([1, 2, 3], y, learning_rate=0.1, steps=2000, **options)._run
    first, last = (working_for(run.objective, run, step, 0) for step in (0, run.steps))
    for working, is_zero in ((first, False), (last, True)):
        slopes = map(as_text, dict(working.sections)["Its slopes"])
        assert [line.endswith(" = 0") for line in slopes] == [is_zero, is_zero]
    assert all(value == 0 or abs(value) > 1e-6 for value in last.table(0, 3).flat)
    assert all("·0 = " in as_text(line) for line in last.sections[-1][1])
