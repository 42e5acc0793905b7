"""The part of a script that loads the data, adds powers, splits it and scales it."""

from typing import TYPE_CHECKING

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.explain.scripts.parts import comment, lines, literal

if TYPE_CHECKING:
    from gdviz.explain.linear.script import LinearParts


def data_blocks(parts: "LinearParts", data_name: str) -> list[str]:
    as_column = parts.matrix and len(parts.landscape.design.terms) == 1
    return [parts.loading(data_name, as_column=as_column), _powers(parts), parts.split(), _scaling(parts)]


def _powers(parts: "LinearParts") -> str:
    design = parts.landscape.design
    features = design.examples.data.features
    if len(design.terms) == len(features):
        return ""
    end = parts.plan.spec.degree + 1
    numeric = [place for place, field in enumerate(features) if field.kind != "text"]
    if design.powers.origin.any():
        whole = "x" if len(features) == 1 else "X"
        columns = "x" if len(features) == 1 else f"X[:, {numeric}]"
        power = "centred**power" if parts.bias else f"{columns} * centred ** (power - 1)"
        code = lines(
            comment(_("Powers of the distance from the middle draw the same curves, and lose no digits.")),
            f"centred = {columns} - np.array({literal(design.powers.origin[numeric])})",
            f"X = np.column_stack([{whole}] + [{power} for power in range(2, {end})])",
        )
    elif len(features) == 1:
        code = f"X = np.column_stack([x**power for power in range(1, {end})])"
    elif len(numeric) == len(features):
        code = f"X = np.hstack([X**power for power in range(1, {end})])"
    else:
        code = f"X = np.hstack([X] + [X[:, {numeric}] ** power for power in range(2, {end})])"
    return lines(comment(_("Each power is a feature of its own, so the line can bend.")), code)


def _scaling(parts: "LinearParts") -> str:
    plan = parts.plan
    x = parts.x
    design = parts.landscape.design
    scaling = parts.landscape.scaling
    if plan.landscape.scale == "none":
        return ""
    axis = "axis=0" * parts.matrix
    statistic = "min" if plan.landscape.scale == "minmax" else "mean"
    centring = [f"{parts.centre} = {x}.{statistic}({axis})"] if parts.bias else []
    centred = f"({x} - {parts.centre})" if parts.bias else x

    def given(values: Floats) -> str:
        return f"np.array({literal(values)})" if parts.matrix else repr(float(values.flat[0]))

    if plan.landscape.scale == "standard":
        spread = given(np.diag(scaling.unmix)) if design.constant.any() else f"{x}.std({axis})"
        about = comment(_("Standardize, so that every feature is of about the same size."))
        return lines(about, *centring, f"std = {spread}", f"{x} = {centred} / std")
    if plan.landscape.scale == "minmax":
        spread = (
            given(np.diag(scaling.unmix)) if design.constant.any() else f"{x}.max({axis}) - {x}.min({axis})"
        )
        about = comment(_("Min–max scaling, so that every feature has a range of 1."))
        return lines(about, *centring, f"span = {spread}", f"{x} = {centred} / span")
    mixing = [f"mix = {given(scaling.mix)}"]
    regular = not plan.spec.l2 and not parts.landscape.problem.whitening.unseen.size
    if parts.matrix and parts.bias and regular:
        mixing = [
            "std = X.std(axis=0)",
            "_, lengths, axes = np.linalg.svd((X - mean) / std / np.sqrt(len(X)), full_matrices=False)",
            "mix = (axes.T / lengths) @ axes / std[:, None]",
        ]
    about = comment(_("Whiten: mix the features into ones that are of one size and unrelated."))
    return lines(about, *centring, *mixing, f"{x} = {centred} {'@' if parts.matrix else '*'} mix")
