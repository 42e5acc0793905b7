"""The lines of a script that prepare its data: they load it, build its terms, split, scale and batch it."""

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.catalog.costs import COSTS
from gdviz.core.catalog.scaling import Scaling
from gdviz.core.examples import Examples
from gdviz.core.i18n import _
from gdviz.core.settings.spec import RunSpec
from gdviz.core.text import listing
from gdviz.engine.plan import Plan
from gdviz.explain.scripts.text import block, comment, definition, docstring, lines, list_literal, literal
from gdviz.objectives.models.design import Design
from gdviz.objectives.models.powers import Powers

# A script's names for what each scaling subtracts, and for what it divides by. Whitening multiplies by `mix`.
CENTRES = {"standard": "mean", "minmax": "low", "shared": "mean", "whiten": "mean"}
SPREADS = {"standard": "std", "minmax": "span", "shared": "span"}
_NAMED_FEATURES = 12  # in the comment above the data


def _description(examples: Examples) -> str:
    data = examples.data
    # repr keeps a name with a line break in it from ending the comment.
    features = listing((repr(field.name) for field in data.features), _NAMED_FEATURES)
    about = _("Predict {target} from {features}.").format(target=repr(data.target.name), features=features)
    labels = [repr(label) for label in examples.class_names or ()]
    if len(labels) > 2:
        numbered = ", ".join(f"{number} = {label}" for number, label in enumerate(labels))
        about += " " + _("In y, each class has a number: {classes}.").format(classes=numbered)
    elif labels:
        about += " " + _("In y, 0 stands for {zero} and 1 for {one}.").format(zero=labels[0], one=labels[1])
    if any(field.kind == "date" for field in data.features):
        about += " " + _("Dates are in days since 1970-01-01.")
    return comment(about)


def loading_lines(examples: Examples, file_name: str | None, *, whole_y: bool) -> str:
    """Set y, and X or the single feature x. Without a file, the numbers stand in the script."""
    is_single = len(examples.data.features) == 1
    if file_name is None:
        x = f"x = {literal(examples.data.x[:, 0])}" if is_single else f"X = {literal(examples.data.x)}"
        return lines(
            _description(examples), x, f"y = {literal(examples.y.astype(int if whole_y else float))}"
        )
    reading = 'table = np.loadtxt(path, delimiter=",", skiprows=1, encoding="utf-8")'
    if file_name.endswith(".npz"):
        reading = lines("saved = dict(np.load(path))", 'table = saved["table"]')
    return lines(
        _description(examples),
        'folder = Path(__file__).parent if "__file__" in globals() else Path()  # '
        + _("in a notebook, the current one"),
        f"path = folder / {file_name!r}",
        reading,
        "x, y = table[:, 0], table[:, 1]" if is_single else "X, y = table[:, :-1], table[:, -1]",
        "y = y.astype(int)" if whole_y else None,
    )


def term_lines(powers: Powers) -> str | None:
    """Replace the features, in X or x, with their powers and products in X."""
    if powers.degree == 1:
        return None
    return _products(powers) if powers.has_products else _powers(powers)


def _centring(columns: str, origin: Floats) -> str:
    about = _("Centre x first: that gives the same curves, with less rounding error.")
    return lines(comment(about), f"centred = {columns} - {literal(origin)}")


def _powers(powers: Powers) -> str:
    features = columns = "x" if len(powers.origin) == 1 else "X"
    if len(powers.numeric) < len(powers.origin):
        columns = f"X[:, {powers.numeric}]"
    power = f"{columns}**power"
    if powers.origin.any():
        power = "centred**power" if powers.bias else f"{columns} * centred ** (power - 1)"
    terms = f"[{features}] + [{power} for power in range(2, {powers.degree + 1})]"
    if power == f"{features}**power":
        terms = f"[{power} for power in range(1, {powers.degree + 1})]"
    return lines(
        comment(_("Each power is a feature of its own, so the line can bend.")),
        _centring(columns, powers.origin[powers.numeric]) if powers.origin.any() else None,
        f"X = np.column_stack({terms})",
    )


def _products(powers: Powers) -> str:
    terms = [list(term) for term in powers.terms if len(term) > 1]
    column = "X[:, term].prod(axis=1)"
    if powers.origin.any() and powers.bias:
        column = "centred[:, term].prod(axis=1)"
    elif powers.origin.any():
        column = "X[:, term[0]] * centred[:, term[1:]].prod(axis=1)"
        for term in terms:
            term.insert(0, term.pop(term.index(powers.kept_plain(tuple(term)))))
    return lines(
        comment(_("Each product is a feature of its own: [0, 1] is column 0 times column 1.")),
        f"terms = {list_literal(terms)}",
        _centring("X", powers.origin) if powers.origin.any() else None,
        f"X = np.column_stack([X] + [{column} for term in terms])",
    )


def split_lines(examples: Examples, spec: RunSpec, x: str) -> str | None:
    """Deal the rows out as `Examples` does: the last to the test, and those before them to validation."""
    if not held_out(examples):
        return None
    order = f"np.random.default_rng({spec.seed}).permutation" if spec.split == "random" else "np.arange"
    about = {
        "validation": _("Keep some rows out of training, to choose the model by."),
        "test": _("Keep some rows out of training, for a test."),
    }
    steps = [f"order = {order}(len(y))"]
    first = len(examples.train.y) - len(examples.y)  # counted from the end, so that more data is trained on
    training = f"train = np.sort(order[:{first}])"
    for part in held_out(examples):
        end = first + len(examples.parts[part].y)
        steps += [comment(about[part]), f"{part} = order[{first}:{end or ''}]"]
        steps.append(f"{x}_{part}, y_{part} = {x}[{part}], y[{part}]")
        first = end
    return lines(*steps, training, f"{x}, y = {x}[train], y[train]")


def held_out(examples: Examples) -> list[str]:
    return [part for part in examples.parts if part != "train"]


def scaling_lines(design: Design, scaling: Scaling, x: str) -> str | None:
    """Measure the training rows, and scale all rows alike. `x` is "X", or "x" for a single term."""
    if scaling.kind == "none":
        return None
    axis = "axis=0" if x == "X" else ""
    centre = CENTRES[scaling.kind]
    if scaling.kind == "whiten":
        about = _("Whiten: mix the features into ones that are of one size and unrelated.")
        measuring = _whitening(design, scaling) if x == "X" else f"mix = {literal(scaling.mix.squeeze())}"
        scaled = "@ mix" if x == "X" else "* mix"
    else:
        about = _("Standardize, so that every feature is of about the same size.")
        spread = f"{x}.std({axis})"
        if scaling.kind == "minmax":
            about = _("Min–max scaling, so that every feature has a range of 1.")
            spread = f"{x}.max({axis}) - {x}.min({axis})"
        if scaling.kind == "shared":
            about = _("One shared scale: every feature is divided by the same range.")
            spread = f"{x}.max() - {x}.min()" if design.high.max() > design.low.min() else "np.float64(1)"
        elif design.constant.any():  # measuring it would divide by 0
            spread = literal(np.diag(scaling.unmix) if x == "X" else scaling.unmix.squeeze())
        measuring = f"{SPREADS[scaling.kind]} = {spread}"
        scaled = f"/ {SPREADS[scaling.kind]}"
    statistic = "min" if scaling.kind == "minmax" else "mean"
    tables = [x, *(f"{x}_{part}" for part in held_out(design.examples))]
    centred = f"({{}} - {centre})" if scaling.bias else "{}"
    return lines(
        comment(about),
        f"{centre} = {x}.{statistic}({axis})" if scaling.bias else None,
        measuring,
        *(f"{table} = {centred.format(table)} {scaled}" for table in tables),
    )


def _whitening(design: Design, scaling: Scaling) -> str:
    """Set `mix`. The textbook's formula gives it unless a penalty is mixed in, or a term repeats others."""
    plain = design.whitening(None)
    if not scaling.bias or plain.unseen.size or not np.array_equal(plain.scaling.mix, scaling.mix):
        return f"mix = {literal(scaling.mix)}"
    return lines(
        "std = X.std(axis=0)",
        "_, lengths, axes = np.linalg.svd((X - mean) / std / np.sqrt(len(X)), full_matrices=False)",
        "mix = (axes.T / lengths) @ axes / std[:, None]",
    )


def batch_lines(plan: Plan, x: str, share: str = "{share}") -> str | None:
    """Define the generator `batches`.

    Under `Plan.even_weights`, a batch comes with its share of the cost. The template `share` puts that in the
    form that the library needs, and may use the length of `{rows}`.
    """
    if not plan.batch_size:
        return None
    batch = f"yield {x}[rows], y[rows]"
    all_rows = f"yield {x}, y"
    if plan.even_weights:
        weight = str(plan.steps_an_epoch)
        if COSTS[plan.spec.cost].averaged:
            weight += " * len(rows) / len(y)"
        batch += ", " + share.format(share="share", rows="rows")
        batch = lines(comment(_("Every row counts the same in an epoch.")), f"share = {weight}", batch)
        all_rows += ", " + share.format(share="1.0", rows="y")
    epoch = lines(
        "order = rng.permutation(len(y))" if plan.spec.shuffle else "order = np.arange(len(y))",
        block("for first in range(0, len(y), batch_size)", "rows = order[first : first + batch_size]", batch),
    )
    epochs = lines(
        docstring(_("Batch after batch, for one epoch after another.")),
        f"rng = np.random.default_rng({plan.spec.seed})" if plan.spec.shuffle else None,
        block("while True", epoch),
    )
    if plan.all_rows_from is None:
        return definition("def batches()", epochs)
    return definition("def epochs()", epochs) + definition(
        "def batches()",
        docstring(_("Batches at first, then all the rows, so that the run comes to rest.")),
        block(f"for step, batch in zip(range({plan.all_rows_from}), epochs())", "yield batch"),
        block("while True", all_rows),
    )
