"""What is typed is read as it was meant, or refused with its place. It is never executed."""

import random

import numpy as np
import pytest

import gdviz
from gdviz.core.typed import FormulaError, name_in_formula, read_formula
from gdviz.landscapes.typed.function import function_landscape


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("x²+y²³", "x^2 + y^23"),
        ("x⁻¹", "x^-1"),
        ("ln(x) − 2×y", "log(x) - 2*y"),
        ("f(x, y) = x**2", "x^2"),
        ("y = √(x)*π", "sqrt(x)*pi"),
        ("ｘ＾２ + x₁\n", "x^2 + x1"),
    ],
)
def test_other_spellings(typed, meant):
    assert read_formula(typed).formula == read_formula(meant).formula


@pytest.mark.parametrize(
    ("text", "place", "advice"),
    [
        ("2x", 1, "2*x"),
        ("f(x) = x² + 3(x)", 13, "2*x"),
        ("πx", 1, "write *"),
        ("1 + e^x", 4, "exp("),
        ("sin x", 0, "sin(x)"),
        ("sin^2(x)", 0, "sin(x)"),
        ("√x", 0, "sqrt(x)"),
        ("a*|x|", 2, "abs(x)"),
        ("np.exp(x)", 0, "leave out"),
        ("시간 + log10(x)", 5, "no function log10"),
        ("max(x)", 0, "must be 2"),
        ("(x + 1", 0, "bracket"),
        ("x +", 3, "missing"),
    ],
)
def test_a_slip_is_pointed_at(text, place, advice):
    with pytest.raises(FormulaError) as caught:
        read_formula(text)
    assert caught.value.place == place and advice in str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        *("", "3", "x.real", "x[0]", "lambda: x", "9^9^9^9 + x", "x*1e999", "x + log(0)", "x + " + "9" * 400),
        *("(" * 900 + "x" + ")" * 900, "-" * 1900 + "x", "x^" * 900 + "x", "x" + "+x" * 1000),
        "+".join(f"a{n}" for n in range(51)),
    ],
    ids=lambda text: text[:12],
)
def test_refusals(text):
    with pytest.raises(gdviz.InputError):
        gdviz.minimize(text)


def test_nothing_is_executed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text in ("open('made', 'w')", "x + open(chr(109), chr(119))"):
        with pytest.raises(gdviz.InputError):
            gdviz.minimize(text)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("layer", ["({})^8", "sin({})", "sigmoid({})", "x/({})"])
def test_the_deepest_formula_can_be_computed(layer):
    text = "x"
    for _depth in range(99):
        text = layer.format(text)
    landscape = function_landscape(text)
    assert np.isfinite([landscape.cost(np.ones(1)), *landscape.gradient(np.ones(1))]).all()


def test_any_text_is_read_or_refused():
    pieces = [*"xy12.e()()+-*/^,= _²⁻π√½ª٣가\n\0\ud800#'[:j", "sin(", "max(", "ln", "pi", "1e308", "if", "**"]
    chance = random.Random(0)
    read = 0
    for _trial in range(20_000):
        text = "".join(chance.choices(pieces, k=chance.randint(1, 8)))
        try:
            landscape = function_landscape(text)
        except FormulaError as error:
            assert error.place is None or 0 <= error.place <= len(text), text
        else:
            assert landscape.gradient(np.ones(landscape.size)).shape == (landscape.size,), text
            read += 1
    assert read > 500


def test_names_of_columns():
    columns = ["Time (s)", "공부 시간", "2020", "class", "max"]
    assert list(map(name_in_formula, columns)) == ["Time_s", "공부_시간", "", "class", ""]
