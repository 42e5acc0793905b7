"""Numbers and sums as the Back-propagation view writes them, and the room that text takes."""

import math
import unicodedata
from functools import lru_cache

from gdviz.core.i18n import _
from gdviz.core.text import short, shortened
from gdviz.explain.graph.chain import Chain, Product

# In font sizes, for a wide font. The painter shrinks whatever still outgrows its room.
_WIDTHS = {
    **dict.fromkeys(" .,:·ijlI′/|'", 0.33),
    **dict.fromkeys("()[]ftr₀₁₂₃₄₅₆₇₈₉⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾", 0.41),
    **dict.fromkeys("+−×÷=±^w", 0.84),
    **dict.fromkeys("WMm…", 1.0),
    "‖": 0.5,
}
_USUAL_WIDTH = 0.64
_LONG_WHOLE_NUMBERS = (1e6, 1e9)  # `short` writes these out, and a node has no room for that
_BRIEF_LETTERS = 6  # that fit over a node, besides a sign
_NAME_LETTERS = 18  # of a node's name or symbol, that are shown


@lru_cache(maxsize=4096)
def width_of(text: str, size: float) -> float:
    """Estimate the width of a text in pixels, since views have no fonts."""
    return size * sum(
        _WIDTHS.get(letter) or (1.0 if unicodedata.east_asian_width(letter) in "WF" else _USUAL_WIDTH)
        for letter in text
    )


def cut(text: str, letters: int = _NAME_LETTERS) -> str:
    """Put a text on one line of at most that many letters."""
    return shortened(" ".join(text.split()), letters)


def number(value: float, digits: int = 4) -> str:
    if math.isnan(value):
        return _("undefined")
    text = short(value, digits)
    if _LONG_WHOLE_NUMBERS[0] <= abs(value) < _LONG_WHOLE_NUMBERS[1]:
        text = f"{value:.{digits - 1}e}".replace("e+0", "e")
    return text.replace("inf", "∞").replace("-", "−")


def brief(value: float) -> str:
    """Write a number with four digits, or with three where four would be long."""
    text = number(value)
    return text if len(text.removeprefix("−")) <= _BRIEF_LETTERS else number(value, 3)


def factor(value: float) -> str:
    return f"({brief(value)})" if value < 0 else brief(value)


def _product(factors: Product) -> str:
    return " × ".join([brief(factors[0]), *map(factor, factors[1:])])


def _sum(terms: list[str]) -> str:
    return " + ".join(terms).replace("+ −", "− ")


def multiplied_out(chain: Chain, total: float) -> list[str]:
    """Write a chain and its total, first with each term's own product and then without."""
    terms = list(map(_product, chain.terms))
    if chain.rest_count:
        terms.append(_("{sum} from {count} more").format(sum=brief(chain.rest), count=chain.rest_count))
    text = _sum(terms)
    if chain.common:
        text = " × ".join([f"({text})", *map(factor, chain.common)])
    result = brief(total)
    forms = [text if text == result else f"{text} = {result}"]
    if len(terms) > 1 and not (chain.common or chain.rest_count):
        forms.insert(0, f"{text} = {_sum([brief(math.prod(term)) for term in chain.terms])} = {result}")
    return forms
