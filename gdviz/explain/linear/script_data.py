"""The part of a script that loads the data, adds powers, splits it and scales it."""

from typing import TYPE_CHECKING

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.core.text import listing
from gdviz.explain.scripts.parts import comment, lines, literal

if TYPE_CHECKING:
    from gdviz.explain.linear.script import LinearParts


def data_blocks(parts: "LinearParts", data_name: str) -> list[str]:
    return [_loading(parts, data_name), _powers(parts), _split(parts), _scaling(parts)]


def _loading(parts: "LinearParts", data_name: str) -> str:
    design = parts.landscape.design
    data = design.examples.data
    # repr keeps a name with a line break in it from ending the comment.
    features = listing((repr(field.name) for field in data.features), 12)
    about = _("Predict {target} from {features}.").format(target=repr(data.target.name), features=features)
    if design.examples.classes is not None:
        zero, one = (repr(data.target.show(value)) for value in design.examples.classes)
        about += " " + _("In y, 0 stands for {zero} and 1 for {one}.").format(zero=zero, one=one)
    if any(field.kind == "date" for field in data.features):
        about += " " + _("Dates are in days since 1970-01-01.")
    single = len(data.features) == 1
    if parts.is_inline:
        x = f"x = np.array({literal(data.x[:, 0])})" if single else f"X = np.array({literal(data.x)})"
        loading = [x, f"y = np.array({literal(design.examples.y)})"]
    else:
        loading = [
            'folder = Path(__file__).parent if "__file__" in globals() else Path()  # '
            + _("in a notebook, the current one"),
            f"path = folder / {data_name!r}",
            'table = np.loadtxt(path, delimiter=",", skiprows=1, encoding="utf-8")',
            "x, y = table[:, 0], table[:, 1]" if single else "X, y = table[:, :-1], table[:, -1]",
        ]
    as_column = single and parts.matrix and len(design.terms) == 1
    return lines(comment(about), *loading, "X = x.reshape(-1, 1)" if as_column else None)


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


def _split(parts: "LinearParts") -> str:
    test = parts.landscape.design.examples.test
    spec = parts.plan.spec
    x = parts.x
    if test is None:
        return ""
    count = len(test.y)
    choosing = f"test = np.arange(len(y) - {count}, len(y))"
    if spec.split == "random":
        choosing = f"test = np.random.default_rng({spec.seed}).permutation(len(y))[-{count}:]"
    return lines(
        comment(_("Keep some rows out of training, for a test.")),
        choosing,
        f"{x}_test, y_test = {x}[test], y[test]",
        f"{x}, y = np.delete({x}, test, axis=0), np.delete(y, test)",
    )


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
