import ast
import re
import runpy
from itertools import cycle, product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gdviz.api.result import Run
from gdviz.core.catalog.activations import ACTIVATIONS, INITIALIZERS
from gdviz.core.catalog.optimizers import CONVENTIONS, OPTIMIZERS, SCHEDULES
from gdviz.core.catalog.outputs import costs_for
from gdviz.core.catalog.scaling import SCALINGS
from gdviz.core.errors import InputError
from gdviz.explain.scripts import STYLES, save_script, script_for, script_text
from tests.networks.layered import layered_run

# Keras's own use of NumPy is not under test.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:keras")

CASES = [
    {"l2": 0.05, "test_fraction": 0.2, "batch_size": 5, "learning_rate": 0.1, "kept_scale": "standard"},
    {"hidden": (3, 2), "activation": "relu", "optimizer": "adam", "scale": "whiten", "test_fraction": 0.2},
    {
        "model": "logistic",
        "hidden": (3,),
        "activation": "sigmoid",
        "init": "normal",
        "bias": False,
        "l2": 0.1,
    },
    {"model": "linear", "hidden": (3,), "features": 1, "l2": 0.01, "cost": "half-mse", "test_fraction": 0.2},
]


def generated(seed):
    """Settings of every kind at once. Those with few values come round in turn, so that none is missed."""
    random = np.random.default_rng(seed)

    def any_of(*values):
        return values[random.integers(len(values))]

    def in_turn(values):
        return list(values)[seed % len(values)]

    model = in_turn(["softmax", "linear", "logistic", "linear"])
    convention, optimizer = in_turn(list(product(CONVENTIONS, OPTIMIZERS)))
    options = {
        "model": model,
        "cost": any_of(*costs_for(model)),
        "features": any_of(1, 2, 2),
        "optimizer": optimizer,
        "convention": convention,
        "schedule": any_of(*SCHEDULES),
        "learning_rate": any_of(None, 0.002),
        "scale": in_turn(SCALINGS),
        "bias": any_of(True, True, False),
        "l2": any_of(0, 0.03),
        "batch_size": any_of(None, 5),
        "shuffle": any_of(True, False),
        "test_fraction": any_of(0, 0.25),
        "split": any_of("random", "last"),
        "degree": any_of(1, 2),
        "cross_terms": any_of(False, True),
        "seed": seed,
    }
    if model != "softmax" or random.random() < 0.6:
        options |= {
            "hidden": any_of((3,), (3, 2)),
            "activation": in_turn(ACTIVATIONS),
            "init": any_of(*INITIALIZERS),
        }
    return options


OTHER_SCORES = "RMSE|(test )?(precision|recall|F1)"


def assert_repeats(run, style, tmp_path, capsys):
    save_script(tmp_path / "s.py", run.plan, run.steps, style)
    runpy.run_path(str(tmp_path / "s.py"))
    lines = [line.split(": ") for line in capsys.readouterr().out.splitlines() if ": " in line]
    printed = {label: ast.literal_eval(value) for label, value in lines}
    public = Run(run)
    expected = {"weights": public.weights, "bias": public.bias}
    for number, (weights, bias) in enumerate(public.layers[:-1], 1):
        expected |= {f"W{number}": weights} | ({f"b{number}": bias} if run.plan.spec.bias else {})
    scores = {"test RMSE": run.test_rmse} if run.plan.spec.model != "softmax" else {}
    if run.objective.model.output.classifies:
        accuracy = run.objective.model.scores(run.objective.model.examples.train, run.end).accuracy
        scores |= {"accuracy": accuracy, "test accuracy": run.test_accuracy}
    expected |= {label: score for label, score in scores.items() if score is not None}
    # test_held_out_scripts.py compares the other scores.
    printed = {label: value for label, value in printed.items() if not re.fullmatch(OTHER_SCORES, label)}
    assert printed.keys() == expected.keys()
    assert list(printed)[-2:] == ["weights", "bias"]
    # Keras rounds Adam's 0.999 to float32, which changes each step by 6e-6 of its length.
    keras_share = 1e-5 if "beta2" in run.plan.spec.constants else 1e-6
    share = 1e-9 if style in ("numpy", "torch") else keras_share
    for label, values in expected.items():
        assert np.shape(printed[label]) == np.shape(values)
        size = max(abs(public.parameters).max(), np.abs(values).max())
        assert_allclose(printed[label], values, rtol=0, atol=share * size, err_msg=label)


@pytest.mark.parametrize("options", CASES, ids=str)
def test_every_style_repeats_the_run(options, tmp_path, capsys):
    run = layered_run(**options)
    for style in STYLES:
        assert_repeats(run, style, tmp_path, capsys)


@pytest.mark.parametrize(("seed", "style"), list(zip(range(5), cycle(["torch", "tensorflow", "keras"]))))
def test_scripts_repeat_generated_settings(seed, style, tmp_path, capsys):
    run = layered_run(**generated(seed))
    for each in ("numpy", style):
        assert_repeats(run, each, tmp_path, capsys)


def test_a_long_tensorflow_script_steps_in_a_graph(tmp_path, capsys):
    run = layered_run(steps=2_001, learning_rate=0.01)
    assert "@tf.function" in script_for(run.plan, run.steps, "tensorflow")
    assert_repeats(run, "tensorflow", tmp_path, capsys)


def test_a_typed_start_is_written_out(tmp_path, capsys):
    run = layered_run(start=np.linspace(-1, 1, 9).tolist(), scale="standard")
    assert_repeats(run, "numpy", tmp_path, capsys)
    assert [path.name for path in tmp_path.iterdir()] == ["s.py"]


def test_a_large_start_is_drawn_or_saved_and_never_pasted(tmp_path, capsys):
    drawn = layered_run(hidden=(40, 40), steps=2)
    typed = layered_run(hidden=(40, 40), steps=2, start=Run(drawn).parameters.tolist())
    for run, style in product((drawn, typed), STYLES):
        assert len(script_for(run.plan, run.steps, style)) < 4_500
    (tmp_path / "s-data.npz").write_text("mine")
    assert_repeats(typed, "numpy", tmp_path, capsys)
    assert (tmp_path / "s-data.npz").read_text("utf-8") == "mine"
    assert (tmp_path / "s-data-2.npz").exists()
    with pytest.raises(InputError, match="Give a path"):
        script_text(typed.plan, 2, "numpy", None)


def test_classes_of_a_large_table_come_from_its_file(tmp_path, capsys):
    run = layered_run(rows=400)
    assert_repeats(run, "torch", tmp_path, capsys)
    assert (tmp_path / "s-data.csv").exists()


@pytest.mark.parametrize("style", STYLES)
def test_labels_stay_comments(style):
    odd = ('a"""\nraise SystemExit(3)', "b\r{0} # " + "long " * 40, "c\\")
    scripts = [script_for(layered_run(labels=labels).plan, 3, style) for labels in (odd, "abc")]
    assert ast.dump(ast.parse(scripts[0])) == ast.dump(ast.parse(scripts[1]))
    assert "0 = 'a', 1 = 'b', 2 = 'c'" in scripts[1].replace("\n#", "")
