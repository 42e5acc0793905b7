"""The loop in NumPy, with the gradient written out."""

from gdviz.core.i18n import _
from gdviz.explain.scripts.parts import Parts, lines
from gdviz.explain.scripts.updates import first_state, written_out


def heading(parts: Parts) -> str:
    return parts.heading(_("Gradient descent in NumPy, with the gradient written out."), "import numpy as np")


def blocks(parts: Parts) -> list[str]:
    variables = (f"{name} = {value}" for name, value in parts.starts().items())
    start = lines(parts.before_starts, *variables, *first_state(parts))
    body = "\n\n".join([lines(parts.cost(), parts.report()), parts.gradient(), written_out(parts, "d{}")])
    return [parts.settings(), parts.batch_generator(), start, parts.loop(body), parts.ending("{}")]
