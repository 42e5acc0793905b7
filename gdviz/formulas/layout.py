"""The small part of LaTeX that formulas are printed in, as boxes to typeset and as plain text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from gdviz.formulas.digits import short, subscript, superscript

GREEK = dict(
    zip(
        "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau phi chi psi omega".split(),  # noqa: E501, SIM905
        "αβγδεζηθκλμνξπρστφχψω",
        strict=True,
    )
)
_SIGNS = {f"\\{name}": letter for name, letter in GREEK.items()} | {
    "'": "′",
    r"\partial": "∂",
    r"\sum": "Σ",
    r"\cdot": "·",
    r"\times": "×",
    r"\cdots": "…",
    r"\leftarrow": "←",
    r"\lfloor": "⌊",
    r"\rfloor": "⌋",
    r"\,": " ",
    "-": "−",
    # Only teachers write the rest.
    **{
        rf"\{name}": f"{name}\N{THIN SPACE}"
        for name in ("log", "ln", "exp", "sin", "cos", "tanh", "max", "min")
    },
    **{r"\Delta": "Δ", r"\Sigma": "Σ", r"\nabla": "∇", r"\infty": "∞", r"\pm": "±", r"\dots": "…"},
    **{r"\le": "≤", r"\leq": "≤", r"\ge": "≥", r"\geq": "≥", r"\ne": "≠", r"\neq": "≠", r"\approx": "≈"},
    **{r"\to": "→", r"\rightarrow": "→", r"\gets": "←", r"\top": "T", r"\quad": "  ", r"\;": " "},
    **{r"\{": "{", r"\}": "}", r"\|": "‖", r"\%": "%"},
}
_ACCENTS = {r"\hat": "\N{COMBINING CIRCUMFLEX ACCENT}", r"\bar": "\N{COMBINING MACRON}"}
_TOKEN = re.compile(r"\\(?:mathrm|textrm|text)\{[^}]*\}|\\[A-Za-z]+|\\\S|[\d.]+|\S")
_IGNORED = (r"\left", r"\right", r"\mathbf", r"\displaystyle")
RELATIONS = "=←≤≥≠≈→"
_OPERATORS = RELATIONS + "+−"


@dataclass(frozen=True)
class LatexNode:
    """A piece of LaTeX: some text, or a construction with parts."""

    kind: str  # "name", "plain", "word", "operator", or one with parts: "frac", "sqrt", "^", "_"
    text: str = ""
    parts: tuple[tuple["LatexNode", ...], ...] = ()


def number(value: float, digits: int = 6) -> str:
    """Write a number in LaTeX."""
    mantissa, _e, exponent = short(value, digits).partition("e")
    return rf"{mantissa} \times 10^{{{exponent}}}" if exponent else mantissa


def factor(value: float, digits: int = 6) -> str:
    """Write a number in LaTeX, in brackets if it could not follow a sign or take a power without."""
    text = number(value, digits)
    return f"({text})" if value < 0 or "times" in text else text


def parse(source: str) -> tuple[LatexNode, ...]:
    """Read LaTeX. A command that is not known stays as it was written."""
    return _row(token for token in _TOKEN.findall(source) if token not in _IGNORED)


def _row(tokens: Iterator[str]) -> tuple[LatexNode, ...]:
    nodes: list[LatexNode] = []
    for token in tokens:
        if token == "}":
            break
        if token == "{":
            nodes += _row(tokens)
            continue
        node = _node(token, tokens)
        leads = not nodes or nodes[-1].kind == "operator" or nodes[-1].text.rstrip().endswith(("(", ","))
        if node.text == "−" and leads:
            node = LatexNode("plain", "−")
        if nodes and node.kind == nodes[-1].kind and not node.parts and node.kind != "operator":
            node = LatexNode(node.kind, nodes.pop().text + node.text)
        nodes.append(node)
    return tuple(nodes)


def _node(token: str, tokens: Iterator[str]) -> LatexNode:
    if token in (r"\frac", r"\sqrt", "^", "_"):
        count = 2 if token == r"\frac" else 1
        return LatexNode(token.lstrip("\\"), parts=tuple(_argument(tokens) for _part in range(count)))
    if token in _ACCENTS:
        return LatexNode("name", _text(_argument(tokens)) + _ACCENTS[token])
    if token.startswith((r"\mathrm{", r"\textrm{", r"\text{")):
        kind = "plain" if token.isascii() else "word"  # digits that join Hangul would take its font
        return LatexNode(kind, token.partition("{")[2][:-1].replace(r"\_", "_"))
    text = _SIGNS.get(token, token)
    if text in _OPERATORS:
        return LatexNode("operator", text)
    return LatexNode("name" if re.fullmatch("[A-Za-zα-ω]", text) else "plain", text)


def _argument(tokens: Iterator[str]) -> tuple[LatexNode, ...]:
    token = next(tokens, " ")
    return _row(tokens) if token == "{" else (_node(token, tokens),)


def as_text(source: str) -> str:
    """Write LaTeX as one line of plain text."""
    return _text(parse(source))


def _text(nodes: tuple[LatexNode, ...]) -> str:
    pieces = []
    for index, node in enumerate(nodes):
        inner = [_text(part) for part in node.parts]
        if node.kind == "frac":
            fraction = "/".join(map(_enclosed, inner))
            following = nodes[index + 1] if index + 1 < len(nodes) else LatexNode("operator")
            followed = following.kind != "operator" and not following.text.startswith(")")
            pieces.append(f"({fraction})" if followed else fraction)
        elif node.kind == "sqrt":
            pieces.append(f"√({inner[0]})")
        elif node.parts and re.fullmatch(r"−?\d+", inner[0]):
            pieces.append((superscript if node.kind == "^" else subscript)(int(inner[0].replace("−", "-"))))
        elif node.parts:
            pieces.append("ᵢ" if inner[0] == "i" else node.kind + _enclosed(inner[0]))
        else:
            pieces.append(f" {node.text} " if node.kind == "operator" else node.text)
    return "".join(pieces)


def _enclosed(text: str) -> str:
    return text if re.fullmatch(r"−?[\d.]+|∂|∂?[^\W\d]+[₀-₉]*′?|√?\([^()]*\)", text) else f"({text})"
