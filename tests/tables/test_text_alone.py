"""Tables whose columns all hold labels."""

import random

import pytest
from numpy.testing import assert_array_equal

from gdviz.core.data.dataset import Selection, select
from gdviz.core.errors import InputError
from gdviz.sources import from_table
from gdviz.tables import choose_columns, columns_like, read_like, read_text

LABELS = {
    "shape": ["round", "long"],
    "colour": ["red", "light blue", "black"],
    "smell": ["sweet", "sour", "none"],
    "kind": ["good", "bad"],
}


def lines_of(labels=LABELS, count=40, seed=0, separator=","):
    chance = random.Random(seed)
    rows = [[chance.choice(column) for column in labels.values()] for _ in range(count)]
    return [separator.join(row) for row in (labels, *rows)]


def table_of(lines):
    return read_text("\n".join(lines))


def written(table, separator=","):
    columns = [map(column.field.show, column.values) for column in table.frame.columns]
    return [separator.join(row) for row in (table.names, *zip(*columns, strict=True))]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize(
    "more",
    [
        {},
        {"doors": ["2", "3", "4", "5more"]},
        {"persons": ["2", "more"]},
        {"size": ["over 50 kg", "up to 50 kg"]},
    ],
)
def test_every_row_is_read_with_or_without_a_header(more, separator, seed):
    lines = lines_of(more | LABELS, (25, 400)[seed % 2], seed, separator)
    assert written(table_of(lines), separator) == lines
    assert written(table_of(lines[1:]), separator)[1:] == lines[1:]


@pytest.mark.parametrize("has_header", [True, False])
@pytest.mark.parametrize(
    "above", [["Berries,,,", ",,,"], ["Berries"], ["Berries,,,"], ["Berries", "Picked,2024-05-01,,", ""]]
)
def test_titles_are_skipped(above, has_header):
    header, *rows = lines_of()
    table = table_of([*above, header, *rows] if has_header else [*above, *rows])
    assert written(table)[1:] == rows
    assert not has_header or table.names == list(LABELS)


def test_spaces_still_part_numbers_that_stand_before_a_tab_and_a_name():
    table = table_of(['18.0  8  307\t"blue car"', '15.0  8  350\t"red car"', '24.0  4  113\t"old van"'])
    assert_array_equal(table["x3"], [307, 350, 113])


def test_a_repeated_header_is_no_row():
    header, *rows = lines_of()
    assert written(table_of([header, *rows[:20], header, *rows[20:]])) == [header, *rows]


def test_a_name_that_is_also_a_label():
    assert table_of(lines_of(LABELS | {"ripe": ["ripe", "green"]})).names == [*LABELS, "ripe"]
    unsure = table_of(lines_of({"smoker": ["smoker", "never"], "ill": ["yes", "no"]}))
    assert (unsure.names, [doubt.code for doubt in unsure.doubts]) == (["smoker", "ill"], ["header"])


def test_all_other_columns_are_features():
    lines = [f"{row or 'id'},{line}" for row, line in enumerate(lines_of())]
    for table in (table_of(lines_of()), table_of(lines)):
        assert choose_columns(table.frame, y="shape") == Selection(("colour", "smell", "kind"), "shape")
        experiment = from_table(table, "", [], None, {}).experiment
        assert experiment.selection == Selection(("shape", "colour", "smell"), "kind")
        assert experiment.spec.model == "logistic"


def test_a_column_named_like_a_label_is_the_target():
    assert choose_columns(table_of(lines_of({"class": ["e", "p"]} | LABELS)).frame).target == "class"


def test_one_hot_features_are_all_taken_or_refused_with_the_limit():
    def chosen(columns):
        frame = table_of(lines_of({f"c{n}": list("abcdefghijk") for n in range(columns)}, 300)).frame
        return select(frame, choose_columns(frame))

    assert chosen(30).x.shape == (300, 290)
    with pytest.raises(InputError, match="1,024 features"):
        chosen(110)


@pytest.mark.parametrize("target", [None, "b"])
def test_free_text_is_refused_without_blaming_the_separator(target):
    with pytest.raises(InputError, match="only if its values repeat"):
        choose_columns(table_of(["a,b", "p,q", "r,s"]).frame, y=target)


@pytest.mark.parametrize("text", ["long,red,sour", "shape,colour,smell\nlong,red,sour"])
def test_one_row_to_predict_on(text, tmp_path):
    data = from_table(table_of(lines_of()), "", [], None, {}).experiment.data
    (tmp_path / "new.csv").write_text(text)
    assert_array_equal(
        columns_like(read_like(tmp_path / "new.csv", data).frame, data.inputs), [[0], [2], [1]]
    )
