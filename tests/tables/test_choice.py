import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from gdviz.core.data.dataset import Selection, select
from gdviz.core.data.frame import DataFrame, Field
from gdviz.core.errors import InputError
from gdviz.tables import choose_columns, columns_like, explain_choice, read_text


def frame(text):
    return read_text(text.replace(" / ", "\n")).frame


@pytest.mark.parametrize(
    ("text", "features", "target"),
    [
        ("a,b,c / 1,5,2 / 3,4,9", "a b", "c"),
        ("Y,a,b / 1,5,2 / 3,4,9", "a b", "Y"),
        ("a,Target,b / 1,5,2 / 3,4,9", "a b", "Target"),
        ("정답,키 / 1,5 / 3,4", "키", "정답"),
        ("a,b,name / 1,5,p / 3,4,q", "a", "b"),
        ("x,z / 1,5 / 2,4 / 3,9", "x", "z"),
        ("x,w,z / 1,2,5 / 2,7,4 / 3,1,9", "x w", "z"),
        ("id,w,z / 1,2,5 / 2,7,4 / 3,1,9", "w", "z"),
        ("w,z,PassengerId / 2,5,1 / 7,4,2 / 1,9,3", "w", "z"),
        ("번호,w,z / 1,2,5 / 2,7,4 / 4,1,9", "w", "z"),
        (",w,z / 0,2,5 / 1,7,4 / 2,1,9", "w", "z"),
        ("No,z / 1,5 / 2,4 / 3,9", "No", "z"),
        ("price_index,w,z / 101,2,5 / 105,7,4 / 103,1,9", "price_index w", "z"),
        ("number,w,z / 3,2,5 / 3,7,4 / 1,1,9", "number w", "z"),
        ("k,w,z,c / 5,2,5,1 / 5,7,4,1 / 5,1,9,1", "w", "z"),
        ("e,w,z / ,2,5 / ,7,4 / 5,1,9", "w", "z"),
        ("w,z,year / 2,5,2007 / 7,4,2008", "w year", "z"),
        ("day,z / 2024-01-01,5 / 2024-01-02,4", "day", "z"),
        ("id,day,z / 1,2024-01-01,5 / 2,2024-01-02,4", "day", "z"),
        ("day,w,z / 2024-01-01,1,5 / 2024-01-02,3,4", "w", "z"),
        ("group,z / a,5 / b,4 / a,6", "group", "z"),
        ("mpg,weight,model_year / 18,35,70 / 25,21,82", "weight model_year", "mpg"),
        ("w,z,YearBuilt / 2,5,1970 / 7,4,1999", "w YearBuilt", "z"),
        ("w,z,harvest_year / 2,5,1970 / 7,4,1999", "w harvest_year", "z"),
        ("w,z,day_of_week / 2,5,1 / 7,4,6", "w day_of_week", "z"),
        ("w,z,pickup_latitude / 2,5,37.1 / 7,4,36.2", "w pickup_latitude", "z"),
        ("w,z,연식 / 2,5,12 / 7,4,19", "w 연식", "z"),
        ("w,z,cost_per_year / 2,5,1970 / 7,4,1999", "w z", "cost_per_year"),
        ("w,z,rain_year / 2,5,830 / 7,4,1204", "w z", "rain_year"),
        ("a,b / 1,5", "a", "b"),
        ("a,b / 1,5 / 1,6", "a", "b"),
        ("a,b / 1,5 / 2,5", "a", "b"),
    ],
)
def test_defaults(text, features, target):
    table = frame(text)
    selection = choose_columns(table)
    assert selection == Selection(tuple(features.split()), target)
    assert select(table, selection).rows == table.rows


@pytest.mark.parametrize(
    ("rows", "features"), [(3, "x1 x2"), (6, "x1 x2"), (31, "x1 x2"), (50, "x"), (400, "x")]
)
def test_one_two_three_without_a_header_numbers_the_rows_only_in_a_long_table(rows, features):
    table = frame(" / ".join(f"{n},{n * n % 7},{n % 5 + 2 * n}" for n in range(1, rows + 1)))
    assert choose_columns(table) == Selection(tuple(features.split()), "y")
    assert choose_columns(frame(" / ".join(f"{n},{n % 5}" for n in range(1, rows + 1)))).features == ("x",)


@pytest.mark.parametrize("name", ["obs", "number", "index", "case", "No", "record"])
@pytest.mark.parametrize(
    ("values", "counts"),
    [
        ([3, 7, 12, 20], False),
        ([4, 3, 6, 5], False),
        ([10, 20, 30, 40], False),
        ([1, 2, 3, 4], True),
        ([1, 2, 3, 5, 6, 7, 9], True),
        ([7 * n % 30 for n in range(30)], True),
    ],
)
def test_a_column_named_like_a_counter_must_also_count(name, values, counts):
    places = range(len(values))
    table = DataFrame.of({"a": [n * n for n in places], "b": [n % 3 for n in places], name: values})
    assert choose_columns(table).target == ("b" if counts else name)


def test_a_column_full_of_a_missing_code_is_passed_over():
    table = DataFrame.of({"a": range(40), "b": range(5, 45), "days": [-1] * 15 + list(range(25))})
    assert choose_columns(table) == Selection(("a",), "b")


def test_a_wide_table_is_not_cut_to_the_feature_limit():
    table = DataFrame.of({f"c{i}": [i, 2 * i + 1] for i in range(1_100)})
    assert len(choose_columns(table).features) == 1_099


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("pass,a,b / 0,1,2 / 1,3,5 / 1,4,9", "pass"),
        ("a,b,result / 1,2,no / 3,5,yes / 4,9,yes", "result"),
        ("label,a,flag / no,1,0 / yes,3,1 / yes,4,0", "label"),
        ("survived,sex,age / 0,m,1 / 1,f,3 / 1,m,9", "survived"),
        ("a,b / 1,2 / 3,5 / 4,9", "b"),
    ],
)
def test_a_two_valued_target(text, target):
    assert choose_columns(frame(text), most_classes=2).target == target


def test_names_come_before_case_and_positions():
    table = frame("a,A,1,Weight / 1,5,2,7 / 3,4,9,8")
    assert choose_columns(table, ["A", "1", 1], "weight") == Selection(("A", "1", "a"), "Weight")
    assert choose_columns(table, ["4"]) == Selection(("Weight",), "1")
    assert choose_columns(table, y="2") == Selection(("a", "1", "Weight"), "A")


@pytest.mark.parametrize(
    ("text", "x", "message"),
    [
        ("a,b / 1,2", ["c"], "no column named “c”. The columns are a, b"),
        ("a,b / 1,2", [0], "no column 0"),
        ("a,b / 1,2", ["3"], "no column 3"),
        ("a,b / 1,2", ["a", "b"], "No column of numbers is left"),
        ("a / 1 / 2", [], "a is the only column of numbers"),
        ("a,b / p,q / r,s", [], "No column of numbers"),
    ],
)
def test_refusals(text, x, message):
    with pytest.raises(InputError, match=message):
        choose_columns(frame(text), x)


def test_the_choice_is_explained():
    table = frame("id,k,g,w,z / 1,5,a,2,5 / 2,5,b,7,4 / 3,5,a,1,9")
    stated, constant, counter, text = explain_choice(table, choose_columns(table))
    assert stated == "Predicting z from w."
    assert ("never change: k" in constant, "number the rows: id" in counter, "features: g" in text) == (
        True,
    ) * 3


INPUTS = [Field("age"), Field("sex", "text", ("f", "m"))]


@pytest.mark.parametrize("text", ["Sex,extra,AGE / m,0,30 / x,0,40 / F,0, / ,0,60", "30,m / 40,x / ,f / 60,"])
def test_a_models_inputs_are_found_in_another_table(text):
    assert_array_equal(columns_like(frame(text), INPUTS), [[30, 40, nan, 60], [1, nan, 0, nan]])


def test_levels_that_look_like_numbers_still_match():
    assert_array_equal(columns_like(frame("c / 2 / 1"), [Field("c", "text", ("1", "2", "more"))]), [[1, 0]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age,b / 1,2", "needs sex"),
        ("1,2,3", "needs age, sex"),
        ("age,sex / old,m / young,f", "age holds text"),
    ],
)
def test_another_table_that_does_not_fit_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        columns_like(frame(text), INPUTS)
