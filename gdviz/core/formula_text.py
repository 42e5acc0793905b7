"""From what a user typed to a formula's tree, or to a message that points at the mistake."""

import ast
import re
import unicodedata
import warnings
from collections.abc import Iterator
from keyword import kwlist

from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.text import listing
from gdviz.formulas.functions import FUNCTIONS
from gdviz.formulas.parsing import NotAFormula, formula_of
from gdviz.formulas.tree import Formula

CALLABLE = "exp log sqrt abs sin cos tan atan tanh sigmoid relu softplus min max".split()  # noqa: SIM905
_DEEPEST = 100
_SIGNS = {"^": "**", "−": "-", "–": "-", "×": "*", "·": "*", "⋅": "*", "÷": "/", "π": " pi ", "√": " sqrt "}
_ALIASES = {"ln": "log", "arctan": "atan"}
_LEFT_SIDE = re.compile(r"\s*\w+\s*(?:\([\w\s,]*\)\s*)?=(?!=)")  # as in f(x, y) =
_PIECE = re.compile(rf"(?P<raised>⁻?[⁰¹²³⁴-⁹]+)|\b(?:{'|'.join(_ALIASES)})\b|.", re.DOTALL)
_KEYWORD_START = re.compile(rf"\b(?=(?:{'|'.join(kwlist)})\b).")
_NUMBER = r"(?<![\w.])[\d.]+(?:[eE][-+]?\d+)?(?![\d.]|[eE][-+]?\d)"
# The first pattern that is found gives the reason. The mistake is at its group.
_SLIPS = (
    (r"(\|)", N_("for an absolute value, write abs(x).")),
    (r"([\[\]{}])", N_("use round brackets.")),
    (r"([^\w\s+\-*/().,])", N_("“{found}” has no meaning here.")),
    (r"\b((?:np|numpy|math|tf|torch)\.)", N_("leave out “{found}”, and write the name alone, as in exp(x).")),
    (rf"\b({'|'.join(CALLABLE)})\b(?! *\()", N_("{found} is a function. Write {found}(x).")),
    (
        rf"(?:{_NUMBER} *(?=[^\W\d]|\()|\) *(?=[\w(]))()",
        N_("write * between things that are multiplied, as in 2*x."),
    ),
    (r"\w +(\w)", N_("write * between things that are multiplied, or _ for a space in a column's name.")),
)


class FormulaError(InputError):
    def __init__(self, message: str, place: int | None = None) -> None:
        super().__init__(message)
        self.place = place  # of the first letter that is wrong, from 0


class _Mistake(Exception):
    def __init__(self, reason: str, at: int) -> None:
        self.reason = reason
        self.at = at  # in Python's spelling of the text


def formula_from(text: str) -> Formula:
    letters = [(place, letter) for place, piece in _spelt(text) for letter in piece]
    source = "".join(letter for _place, letter in letters).lstrip()
    if not source:
        raise FormulaError(_("Type a formula, such as x^2 + 3*y^2."), 0)
    try:
        return _parsed(source)
    except _Mistake as mistake:
        places = [place for place, _letter in letters[-len(source) :]] + [len(text)]
        place = places[min(max(mistake.at, 0), len(source))]
        message = _("The formula has a mistake at character {place}: {reason}")
        raise FormulaError(message.format(place=place + 1, reason=mistake.reason), place) from None


def _spelt(text: str) -> Iterator[tuple[int, str]]:
    """Each piece after any “f(x) =”, with its place, as Python spells it."""
    left = _LEFT_SIDE.match(text)
    for piece in _PIECE.finditer(text, left.end() if left else 0):
        plain = unicodedata.normalize("NFKC", piece[0])  # full-width letters, raised and lowered digits
        spelt = "".join(" " if letter.isspace() else _SIGNS.get(letter, letter) for letter in plain)
        yield piece.start(), f"**{spelt} " if piece["raised"] else _ALIASES.get(spelt, spelt)


def _parsed(source: str) -> Formula:
    def start_of(node: ast.expr) -> int:
        return len(source.encode()[: node.col_offset].decode(errors="ignore"))

    for pattern, reason in _SLIPS:
        if slip := re.search(pattern, source):
            raise _Mistake(_(reason).format(found=slip[1]), slip.start(1))
    # Python reads lambda as the plain name _ambda, which then gets its first letter back.
    tree = _tree(_KEYWORD_START.sub("_", source))
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and node.id.startswith("_"):
            node.id = source[start_of(node)] + node.id[1:]
    for node in ast.walk(tree):
        if isinstance(node, ast.expr) and (reason := _objection(node)):
            raise _Mistake(reason, start_of(node))
    try:
        return formula_of(tree)
    except NotAFormula as error:
        reason = _("only numbers, names, + - * / ^ and functions are allowed.")
        raise _Mistake(reason, start_of(error.node)) from None
    except OverflowError:
        raise too_large() from None


def _tree(source: str) -> ast.expr:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval").body
    except (RecursionError, MemoryError):
        raise _too_deep() from None
    except SyntaxError as error:
        if "too many nested" in str(error):
            raise _too_deep() from None
        at = (error.offset or len(source) + 1) - 1
        if source.count("(") != source.count(")"):
            raise _Mistake(_("a bracket has no partner."), at) from None
        raise _Mistake(_("something is missing or out of place."), at) from None
    level: list[ast.AST] = [tree]
    for _depth in range(_DEEPEST + 2):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise _too_deep()
    return tree


def _objection(node: ast.expr) -> str:
    match node:
        case ast.Call(ast.Name(name), _arguments) if name not in CALLABLE:
            reason = _("there is no function {name}. The functions are {names}. To multiply, write *.")
            return reason.format(name=name, names=listing(CALLABLE, 20))
        case ast.Call(ast.Name(name), arguments) if len(arguments) != len(FUNCTIONS[name].slopes):
            reason = _("the number of values in {name}(…) must be {count}.")
            return reason.format(name=name, count=len(FUNCTIONS[name].slopes))
        case ast.BinOp(ast.Name("e"), ast.Pow(), exponent) if not isinstance(exponent, ast.Constant):
            return _("e would be a variable here. For the exponential, write exp(…).")
    return ""


def _too_deep() -> FormulaError:
    message = _("The formula is over the limit of {most} operations inside each other.")
    return FormulaError(message.format(most=_DEEPEST))


def too_large() -> FormulaError:
    return FormulaError(_("A number in the formula is undefined, or too large to compute."))
