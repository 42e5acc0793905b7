"""Python's own tables: names, dates and missing values."""

import copy
import pickle
from datetime import date

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import gdviz
from tests.support import noisy

HOMES = pd.DataFrame({"area": [50, 60, 80, 90, 70], "rooms": [1, 3, 2, 4, 1], "town": list("abaab")})
HOMES["price"] = 2 * HOMES.area + 10 * HOMES.rooms + 5 * (HOMES.town == "b")
NEW = pd.DataFrame({"town": ["b", "a"], "note": ["x", "y"], "rooms": [2, 1], "area": [100, 10]})


def test_columns_are_taken_by_name_wherever_a_table_goes():
    features = ["area", "rooms", "town"]
    for run in (gdviz.fit(HOMES[features], HOMES.price), gdviz.fit_table(HOMES, x=features, y="price")):
        assert_allclose(run.predict(NEW), [225, 30], rtol=1e-5)
        assert_allclose(gdviz.predict_table(run, NEW), [225, 30], rtol=1e-5)
        assert_allclose(run.predict(NEW.iloc[0]), [225], rtol=1e-5)
        assert_allclose(run.predict({"town": "a", "rooms": 1, "area": 10}), [30], rtol=1e-5)
        assert_allclose(run.predict([[100, 2, "b"]]), [225], rtol=1e-5)
        with pytest.raises(gdviz.InputError, match="needs rooms"):
            run.predict(NEW.drop(columns="rooms"))


def test_names_are_kept():
    run = gdviz.fit(pd.DataFrame({"hours": [1, 2, 3], "fee": [5, 5, 5]}), pd.Series([2, 4, 6], name="fee"))
    assert "fee is the same in every training row" in run.verdict


def test_a_run_on_arrays_takes_a_data_frame_by_position():
    x, y = noisy()
    run = gdviz.fit(x, y)
    for columns in (["p", "q"], None):
        assert_allclose(run.predict(pd.DataFrame(x, columns=columns)), run.predict(x))
    assert_allclose(run.predict(pd.DataFrame({"x2": x[:, 1], "x1": x[:, 0]})), run.predict(x))


@pytest.mark.parametrize("dtype", ["Int64", "Float64", object])
@pytest.mark.parametrize("missing", [pd.NA, None, np.nan])
def test_missing_values_are_left_out(dtype, missing):
    x = pd.Series([1, 2, missing, 4, 5], dtype=dtype)
    y = pd.Series([3, 5, 100, 9, missing], dtype=dtype)
    assert_allclose(gdviz.fit(x, y).predict(x), [3, 5, np.nan, 9, 11], rtol=1e-5)
    labels = ["no", "yes", missing, "no", "yes", "yes"]
    assert gdviz.fit(range(6), pd.Series(labels), model="logistic").predict([9])[0] > 0.5


DAYS = ["2024-01-01", "2024-01-02", "NaT", "2024-01-04", "2024-01-05"]
SPELLINGS = [
    *(lambda days, unit=unit: np.array(days, f"datetime64[{unit}]") for unit in ("D", "s", "ns")),
    lambda days: pd.Series(pd.to_datetime(days)),
    lambda days: pd.Series(pd.to_datetime(days, utc=True)).dt.tz_convert("Asia/Seoul"),
    lambda days: [None if day == "NaT" else date.fromisoformat(day) for day in days],
]


@pytest.mark.parametrize("fitted", SPELLINGS)
def test_dates_mean_the_same_in_any_unit(fitted):
    run = gdviz.fit(fitted(DAYS), [3, 5, 700, 9, 11])
    assert run.weights[0] == pytest.approx(2)
    for spelt in SPELLINGS:
        assert_allclose(run.predict(spelt(["2024-01-06", "NaT"])), [13, np.nan], rtol=1e-5)


def test_durations_mean_the_same_in_any_unit():
    run = gdviz.fit(np.array([60, 120, 180], "timedelta64[m]"), [1, 2, 3])
    assert_allclose(run.predict(np.array([4], "timedelta64[h]")), [4], rtol=1e-5)


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        (pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"]), "Two columns are named a"),
        (pd.DataFrame({"a": [1, "b"]}), "mixes"),
        ({"a": [1, 2], "b": [1]}, "equally many"),
        ([[1, 2], [3]], "equally many"),
        ([1j, 2], "real numbers"),
    ],
)
def test_a_table_that_makes_no_sense_is_refused(x, cause):
    with pytest.raises(gdviz.InputError, match=cause):
        gdviz.fit(x, [1, 2])


def test_dates_are_refused_where_numbers_were_fitted():
    with pytest.raises(gdviz.InputError, match="dates"):
        gdviz.fit([1, 2, 3], [1, 2, 3]).predict(np.array(["2024-01-01"], "datetime64[D]"))


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda run: pickle.loads(pickle.dumps(run))])
@pytest.mark.parametrize(
    "options",
    [{"steps": 5}, {"model": "logistic", "batch_size": 4}, {"model": "wave"}, {"cost": "mae", "degree": 2}],
)
def test_a_copy_of_a_run_is_the_same_run(copied, options):
    x, y = noisy(options.get("model", "linear"))
    run = gdviz.fit(x, y, **options)
    twin = copied(run)
    assert (twin.verdict, twin.stable_below, twin.exact.cost) == (
        run.verdict,
        run.stable_below,
        run.exact.cost,
    )
    assert np.array_equal(twin.predict(x), run.predict(x))


def test_categories_are_labels_even_if_they_are_numbers_or_intervals():
    for labels in (pd.Categorical([1, 2, 3] * 4), pd.cut([1, 5, 9] * 4, 3)):
        table = pd.DataFrame({"group": labels})
        assert_allclose(gdviz.fit(table, [1, 9, 2] * 4).predict(table[:3]), [1, 9, 2], rtol=1e-5)


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_true_and_false_mean_the_same_in_a_file(tmp_path, name):
    frame = pd.DataFrame({"area": HOMES.area, "lift": HOMES.town == "b"})
    frame["price"] = 2 * frame.area + 5 * frame.lift
    path = tmp_path / name
    (frame.to_csv if name == "a.csv" else frame.to_excel)(path, index=False)
    for fitted in (frame, path):
        run = gdviz.fit_table(fitted, x=["area", "lift"], y="price")
        assert_allclose(run.predict(frame), frame.price, rtol=1e-3)
        assert_allclose(gdviz.predict_table(run, path), frame.price, rtol=1e-3)
