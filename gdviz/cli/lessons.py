"""gdviz lessons: list the lessons, or start one of your own."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from gdviz.cli.reading import add_reading_arguments, reading_options
from gdviz.cli.source import opened
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.text import aligned
from gdviz.lessons import SUFFIX, course, is_lesson, write_template
from gdviz.sources import Request


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--new",
        nargs=2,
        metavar=("SOURCE", f"OUT{SUFFIX}"),
        help=_("Write a lesson file to edit, with the data and runs of a saved experiment or a table."),
    )
    add_reading_arguments(parser)


def run(args: Namespace) -> int:
    if args.new is None:
        print("\n".join(aligned([[name, str(lesson.title)] for name, lesson in course().items()])))
        print("\n" + _("Open one with: gdviz lesson:NAME"))
        return 0
    path = Path(args.new[1])
    if not is_lesson(path) or path.exists():
        raise InputError(_("A new lesson needs a name that ends in .toml and is not taken."))
    request = Request(args.new[0], args.x, args.y, reading_options(args))
    write_template(path, opened(request).experiment)
    print(_("Edit {path} in any text editor, then open it in gdviz.").format(path=path))
    return 0
