import gc
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.preprocessing import MinMaxScaler

import gdviz
from tests.support import EXAMPLES, ROOT, X, Y, inner, noisy, parameters_of


def test_importing_and_reading_load_neither_qt_nor_tensorflow():
    code = f"import gdviz, sys; gdviz.read_table({str(EXAMPLES / 'hours.csv')!r})\n"
    code += "print({'PySide6', 'tensorflow'} & set(sys.modules))"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, encoding="utf-8").stdout.strip()
        == "set()"
    )


def test_shapes_and_missing_values():
    run = gdviz.fit(np.reshape(X, (4, 1)), [[3], [None], [7], [9]], steps=7)
    assert (run.history.weights.shape, run.history.bias.shape, run.history.cost.shape) == ((8, 1), (8,), (8,))
    assert inner(run).data.dropped.tolist() == [2] and run.test_rmse is None
    assert_allclose(parameters_of(gdviz.fit(X, [3, np.nan, 7, 9])), [2, 1], rtol=1e-6)


def test_the_callers_arrays_stay_as_they_are():
    x, y = np.array(X, float), np.array(Y, float)
    run = gdviz.fit(x, y)
    x[0] = y[0] = 99
    assert run.predict([1])[0] == pytest.approx(3) and run.scores["train"].rmse < 1e-5


def test_a_seed_repeats_a_run():
    first, again, other = (
        gdviz.fit(X, Y, start="random", batch_size=2, steps=9, seed=seed).cost for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize(
    ("x", "y", "options", "cause"),
    [
        ([], [], {}, "no complete row"),
        (X, Y[:3], {}, "shape"),
        (["a", "b"], [1, 2], {}, "real numbers"),
        ([1, np.inf], [1, 2], {}, "infinite"),
        ([1, 1e200], [1, 2], {}, "1e100"),
        (X, Y, {"learning_rate": 0}, "above 0"),
        (X, Y, {"rate": 1}, "no option"),
        (X, Y, {"start": [1]}, "W, b"),
        (X, Y, {"steps": 1, "epochs": 1}, "not both"),
        (X, Y, {"model": "logistic"}, "two different values"),
        (X, Y, {"steps": 10_000_001}, "10,000,000 steps"),
        (X, Y, {"degree": 1_025}, "1,024 features"),
        (np.eye(1_025), np.ones(1_025), {}, "1,024 features"),
        (np.eye(30), np.ones(30), {"steps": 5_000_000}, "50,000,000 recorded"),
        (np.broadcast_to(0.0, 5_000_001), np.broadcast_to(0.0, 5_000_001), {}, "5,000,000 rows"),
    ],
)
def test_bad_input_is_refused_with_its_cause(x, y, options, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        gdviz.fit(x, y, **options)
    assert caught.type is gdviz.InputError


def test_a_table_is_fitted_and_predicted_by_column_names(tmp_path):
    (tmp_path / "train.csv").write_text("size,town,price\n1,a,3\n2,b,15\n3,a,7\n4,b,19\n5,c,31\n6,c,33\n")
    (tmp_path / "new.csv").write_text("Town;Size\nb;10\nz;1\n")
    run = gdviz.fit_table(tmp_path / "train.csv", x=["size", "town"])
    assert_allclose(gdviz.predict_table(run, tmp_path / "new.csv"), [31, np.nan], rtol=1e-6)


def test_ternary_search_finds_a_parabolas_bottom_and_loses_a_waves():
    search = gdviz.ternary_search(gdviz.fit(X, Y, bias=False))
    assert search.found and search.weight == pytest.approx(70 / 30, rel=1e-5)
    assert_allclose(np.diff(search.brackets[1:]) / np.diff(search.brackets[:-1]), 2 / 3, rtol=1e-6)
    assert not gdviz.ternary_search(gdviz.fit(*gdviz.generate("wave"), model="wave", bias=False)).found


@pytest.mark.parametrize("kind", ["line", "curve", "outliers", "correlated", "classes", "wave"])
def test_generated_data_is_seeded(kind):
    first, again, other = (np.c_[gdviz.generate(kind, size=15, seed=seed)] for seed in (1, 1, 2))
    assert len(first) == 15 and np.array_equal(first, again) and not np.array_equal(first, other)


def test_a_run_shows_only_its_documented_names():
    manual = (ROOT / "docs" / "reference" / "python.md").read_text("utf-8")
    names = [name for name in dir(gdviz.fit(X, Y)) if not name.startswith("_")]
    assert not [name for name in names if f"`{name}`" not in manual and f"run.{name}" not in manual]


@pytest.mark.parametrize(
    "options", [{}, {"degree": 2}, {"model": "logistic", "test_fraction": 0.2}, {"batch_size": 64}]
)
def test_a_dropped_run_keeps_no_memory(options):
    x, y = noisy(options.get("model", "linear"), rows=100_000)
    gc.disable()  # nothing may wait for a collection
    tracemalloc.start()
    try:
        for _fit in range(3):
            before = tracemalloc.get_traced_memory()[0]
            run = gdviz.fit(x + 9, y, steps=5, **options)
            assert run.verdict and run.scores and run.history
            del run
        assert tracemalloc.get_traced_memory()[0] - before < x.nbytes / 20
    finally:
        tracemalloc.stop()
        gc.enable()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork here")
def test_a_forked_child_gets_an_error_and_does_not_hang():
    code = """
import gdviz, os
gdviz.fit([1, 2], [1, 2])
if not os.fork():
    try:
        gdviz.fit([[1, 2], [2, 1]], [1, 2], optimizer="adam")
    except gdviz.InputError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    assert (
        "spawn"
        in subprocess.run(
            [sys.executable, "-c", code], capture_output=True, encoding="utf-8", timeout=120
        ).stdout
    )


def test_min_max_scaling_is_scikit_learns():
    x, y = noisy()
    run = gdviz.fit(x, y, scale="minmax", learning_rate=0.1, steps=20)
    by_hand = gdviz.fit(MinMaxScaler().fit_transform(x), y, learning_rate=0.1, steps=20)
    assert_allclose(run.scaled.weights, by_hand.weights)
    assert_allclose(run.predict(x), by_hand.predict(MinMaxScaler().fit_transform(x)))
    assert run.names == ["W₁", "W₂", "b"] and np.array_equal(run.parameters, run.history.parameters[-1])
