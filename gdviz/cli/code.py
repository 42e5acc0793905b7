"""gdviz code: print a script that repeats a run."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from gdviz.cli.source import add_source_arguments, check_outputs, opened_from, run_of
from gdviz.core.i18n import _
from gdviz.explain.scripts import STYLES, save_data, save_script, script_for


def add_arguments(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument(
        "--style", type=str.lower, choices=STYLES, default="tensorflow", help=_("The library to use.")
    )
    parser.add_argument("-o", "--output", metavar="OUT.py", help=_("Write the script to this file."))


def run(args: Namespace) -> int:
    check_outputs([args.source], [args.output])
    result = run_of(opened_from(args).experiment)
    if args.output:
        data = save_script(Path(args.output), result.plan, result.steps, args.style)
    else:
        data = save_data(result.plan, Path(), Path(args.source).stem.replace(":", "-"))
        print(script_for(result.plan, result.steps, args.style, data.name if data else ""), end="")
    if data is not None:
        print(_("The data is in {path}. Keep it beside the script.").format(path=data), file=sys.stderr)
    return 0
