"""The flags that several commands share, and changes that gdviz suggests as flags to add to a command."""

import shlex
from argparse import SUPPRESS, ArgumentParser, Namespace
from typing import Any

from gdviz.core.data.frame import DataFrame
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _
from gdviz.core.settings.fields import OPTIONS
from gdviz.core.settings.options import SWITCH
from gdviz.core.settings.spec import RunSpec
from gdviz.diagnosis.findings import Fix
from gdviz.sources import LabelOffer, Request
from gdviz.tables import READ_OPTIONS, Doubt
from gdviz.training.choosing import VARY


def add_json_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help=_("Print the result as JSON."))


def add_vary_argument(parser: ArgumentParser) -> None:
    parser.add_argument("--vary", type=str.lower, choices=list(VARY.values.choices), help=_(VARY.help))


def add_reading_arguments(parser: ArgumentParser) -> None:
    columns = parser.add_argument_group(_("columns"))
    columns.add_argument(
        "--x",
        action="append",
        default=[],
        metavar="COLUMN",
        help=_("A feature, by name or by position from 1. Repeat it for several."),
    )
    columns.add_argument("--y", metavar="COLUMN", help=_("The target, by name or by position from 1."))
    reading = parser.add_argument_group(_("reading (decided from the file unless given)"))
    for option in READ_OPTIONS:
        metavar = "MARKS" if option.name == "missing" else option.name.split("_")[-1].upper()
        reading.add_argument(option.flag, metavar=metavar, help=_(option.help))


def reading_options(args: Namespace) -> dict[str, Any]:
    """Return the reading flags that were given, as keywords for `read_table`."""
    given = {option.name: option.checked(getattr(args, option.name)) for option in READ_OPTIONS}
    return {name: value for name, value in given.items() if value is not None}


def add_source_arguments(parser: ArgumentParser, *, optional: bool = False) -> None:
    parser.add_argument(
        "source",
        metavar="SOURCE",
        nargs="?" if optional else None,
        help=_(
            "A table, a saved .gdviz experiment, a lesson file, lesson:NAME, sample:KIND or function:FORMULA."
        ),
    )
    add_reading_arguments(parser)
    group = parser.add_argument_group(_("the run"))
    for name, option in OPTIONS.items():
        flag = name.replace("_", "-")
        if option.internal:
            continue
        if option.values is SWITCH:
            turn_on = _(option.help)
            text = _("Turn off “{label}”.").format(label=_(option.label))
            if getattr(RunSpec, name):
                text += " " + turn_on
                turn_on = SUPPRESS
            group.add_argument(f"--{flag}", action="store_true", default=SUPPRESS, help=turn_on)
            group.add_argument(f"--no-{flag}", dest=name, action="store_false", default=SUPPRESS, help=text)
            continue
        default = option.show(getattr(RunSpec(), name)) or _(option.unset)
        group.add_argument(
            f"--{flag}",
            *option.aliases,
            default=SUPPRESS,
            metavar="|".join(option.values.choices) or name.split("_")[-1].upper(),
            help=_("{help} Default: {default}.").format(help=_(option.help), default=default),
        )


def request_from(args: Namespace) -> Request:
    options = {name: value for name, value in vars(args).items() if name in OPTIONS}
    return Request(args.source or "", args.x, args.y, reading_options(args), options)


# Suggestions. A later flag overrides an earlier one.


def doubt_with_flag(doubt: Doubt) -> str:
    flag = next(option.flag for option in READ_OPTIONS if option.name == doubt.option)
    switch = f"{flag} {shlex.quote(str(doubt.other))}"
    return _("{doubt} To switch, add {flag}").format(doubt=doubt.message, flag=switch)


def fix_flags(fix: Fix, experiment: Experiment) -> str:
    fixed = fix.apply(experiment)
    spec = fixed.spec if fixed.spec.kept_scale == "none" else fixed.spec.changed(scale=fixed.spec.kept_scale)
    if not spec.uses("activation"):  # or the command's own flags for the layers would be refused
        spec = spec.changed(activation=RunSpec.activation, init=RunSpec.init)
    words = [word for name in fixed.selection.features for word in ("--x", name)] if fix.without else []
    for name, option in OPTIONS.items():
        if getattr(spec, name) != getattr(experiment.spec, name) and not option.internal:
            words += option_words(name, getattr(spec, name))
    return shlex.join(words)


def option_words(name: str, value: Any) -> list[str]:
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return [f"--{flag}" if value else f"--no-{flag}"]
    option = OPTIONS[name]
    unset = "none" if option.unset == "none" else "auto"
    return [f"--{flag}", option.show(value).replace(" ", "") or unset]


def offer_with_flags(offer: LabelOffer, frame: DataFrame) -> str:
    label = frame.column(offer.selection.target)
    words = ["--y", label.name]
    if label.field.kind != "text":  # text picks the model by itself
        words += ["--model", offer.model]
    return _("{sentence} To predict them, add {flags}").format(
        sentence=offer.sentence, flags=shlex.join(words)
    )
