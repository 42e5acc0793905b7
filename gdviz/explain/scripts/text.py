"""The layout of a script's text, and how each library spells the same few operations."""

import textwrap
from dataclasses import dataclass

from gdviz.core.arrays import Floats

_WIDTH = 100
_SHORT_LIST = 75  # characters that fit on the line of an assignment


@dataclass(frozen=True)
class Library:
    """Each field but the first is a template for `str.format`."""

    module: str  # as `formulas.printing.code` names it
    reduce: str  # the "sum" or "mean" of a tensor
    matvec: str = "{} @ {}"
    matmul: str = "{} @ {}"
    tensor: str = "{}"  # an array of NumPy's, in a form that the library computes with
    array: str = "{}"  # a tensor as an array of NumPy's


NUMPY = Library("np", "np.{}({})")
TENSORFLOW = Library(
    "tf", "tf.reduce_{}({})", "tf.linalg.matvec({}, {})", "tf.matmul({}, {})", array="{}.numpy()"
)
KERAS = Library(
    "keras.ops", "keras.ops.{}({})", "keras.ops.dot({}, {})", tensor="keras.ops.convert_to_tensor({})"
)
TORCH = Library(
    "torch", "torch.{}({})", tensor="torch.tensor({}, dtype=torch.float64)", array="{}.detach().numpy()"
)


def lines(*parts: str | None) -> str:
    """Join the parts that are not empty."""
    return "\n".join(filter(None, parts))


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))


def block(head: str, *body: str | None) -> str:
    """Write a statement that ends in a colon, with its indented body."""
    return f"{head}:\n{textwrap.indent(lines(*body), '    ')}"


def definition(head: str, *body: str | None) -> str:
    """Write a function or a class, with two empty lines on each side."""
    return f"\n\n{block(head, *body)}\n\n"


def bracketed(opening: str, items: list[str], closing: str) -> str:
    return lines(opening, *(f"    {item}" for item in items), closing)


def comment(text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent="# ", subsequent_indent="# ")


def docstring(text: str) -> str:
    return f'"""{text}"""'


def list_literal(values: list) -> str:
    """Write a list that reads back as the same numbers, over several lines if it is long."""
    items = [repr(item).replace(" ", "\0") for item in values]  # so that no line breaks within a row
    body = textwrap.wrap(", ".join(items), _WIDTH - 4, break_long_words=False, break_on_hyphens=False)
    is_short = len(body) == 1 and len(body[0]) < _SHORT_LIST
    text = f"[{body[0]}]" if is_short else bracketed("[", [*body[:-1], f"{body[-1]},"], "]")
    return text.replace("\0", " ")


def literal(values: Floats) -> str:
    """Write an array, or a plain number if it has no axes."""
    return f"np.array({list_literal(values.tolist())})" if values.ndim else repr(float(values))
