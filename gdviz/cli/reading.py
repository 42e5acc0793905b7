"""The flags that say how to read a table and which columns to use."""

import shlex
from argparse import ArgumentParser, Namespace
from typing import Any

from gdviz.core.i18n import _
from gdviz.tables import READ_OPTIONS, Doubt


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
    """The reading flags that were given, as keywords for `read_table`."""
    given = {option.name: option.checked(getattr(args, option.name)) for option in READ_OPTIONS}
    return {name: value for name, value in given.items() if value is not None}


def doubt_with_flag(doubt: Doubt) -> str:
    flag = next(option.flag for option in READ_OPTIONS if option.name == doubt.option)
    switch = f"{flag} {shlex.quote(str(doubt.other))}"
    return _("{doubt} To switch, add {flag}").format(doubt=doubt.message, flag=switch)
