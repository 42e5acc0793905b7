"""Writes the lists in docs/reference from the product's own tables: python -m assets.make_reference

A list stands between the lines `<!-- generated: NAME -->` and `<!-- end -->`. The rest of a page is kept.
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from gdviz.core.catalog.views import VIEWS
from gdviz.core.settings.fields import OPTIONS, Settings
from gdviz.core.settings.options import SWITCH
from gdviz.diagnosis.causes.table import CAUSES
from gdviz.tables import READ_OPTIONS

PAGES = sorted((Path(__file__).parents[1] / "docs" / "reference").glob("*.md"))

# A verdict words a cause for the run at hand, so the source has no general sentence to take.
MEANINGS = {
    "at-chance": "The model does no better than guessing",
    "batch-noise": "The run jitters, and the same rate on all rows does not",
    "collinear": "Many values of the parameters fit equally well",
    "constant-column": "A feature never changes",
    "constant-output": "Your model gives every input the same answer, as softmax on one unit does",
    "correlated-features": "Features that move together make a narrow valley",
    "dead-units": "ReLU units give 0 on every row",
    "large-start": "Your model's first weights are too large",
    "missing-class": "No training row has one of the classes",
    "nearly-separable": "The classes hardly overlap, so the bottom is very flat",
    "no-activation": "The layers act as one linear layer, and the data needs more",
    "output-range": "Your model's last activation cannot reach the targets",
    "overfit": "Rows that are held out fare clearly worse than the training rows",
    "perfect-predictor": "Some rows can be told for certain, so some weights grow without end",
    "plateau": "A formula is almost flat around the run",
    "rare-class": "A class is never or seldom predicted",
    "rate-too-high": "The run blows up or bounces, and a lower rate does better",
    "rate-too-low": "A far higher rate gets further",
    "saddle": "A formula's slope is almost 0, and one side leads down",
    "saturated-units": "Units sit on the flat of their activation",
    "separable": "A boundary has every row on its right side, so the cost has no minimum",
    "small-start": "The first weights are too small",
    "symmetric-start": "The units of a layer start as copies, and stay so",
    "too-few-epochs": "A copy of your model does clearly better with more epochs",
    "too-simple": "The model misses a pattern that is in the data",
    "unbounded": "A formula falls as far out as gdviz looked",
    "undefined": "A step left a formula's domain. The history ends before it",
    "underfit": "A higher degree or a lower penalty does clearly better on rows held out",
    "unscaled-features": "The size or offset of a column slows descent",
    "vanishing-gradient": "Little of the gradient reaches the first layer",
    "weight-decay": "Weight decay or a penalty holds the run back",
    "wrong-loss": "Your loss does not suit the output or the labels",
}


def cause_codes() -> list[str]:
    """`odd_start` has no code in the table, since it picks one of three. Only it gives `large-start`."""
    return sorted({cause.code for cause in CAUSES if cause.code} | {"large-start"})


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _option_row(name: str) -> tuple[str, str, str]:
    option = OPTIONS[name]
    default = getattr(Settings, name)
    flag = name.replace("_", "-")
    if option.values is SWITCH:
        return f"`--{flag}`, `--no-{flag}`", option.in_words(default), option.help
    flags = ", ".join(f"`{each}`" for each in (f"--{flag}", *option.aliases))
    choices = ", ".join(f"`{choice}`" for choice in option.values.choices)
    about = option.help.replace("*", r"\*")  # or Markdown would take it for italics
    return flags, option.show(default) or option.unset, f"{about} {choices}".strip()


def _options(group: str) -> str:
    names = [name for name, option in OPTIONS.items() if option.group == group and not option.internal]
    return _table(("Flag", "Default", "Meaning and values"), map(_option_row, names))


LISTS = {
    "model options": _options("model"),
    "descent options": _options("descent"),
    "reading options": _table(("Flag", "Is"), ((f"`{each.flag}`", each.help) for each in READ_OPTIONS)),
    "views": _table(
        ("View", "Name", "Shows"), ((view.title, f"`{view.name}`", view.about) for view in VIEWS.values())
    ),
    "causes": _table(("Cause", "Means"), ((f"`{code}`", MEANINGS[code]) for code in sorted(MEANINGS))),
}


def with_lists(page: str) -> str:
    """Return the text of a page with its lists as the tables now give them."""
    pattern = r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)"
    return re.sub(pattern, lambda found: f"{found[1]}\n{LISTS[found[2]]}\n\n{found[3]}", page, flags=re.S)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(with_lists(path.read_text("utf-8")), "utf-8", newline="\n")
