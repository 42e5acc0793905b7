"""A teacher's commands: lessons, assign and mark."""

from argparse import ArgumentParser
from pathlib import Path

from gdviz.cli.flags import add_reading_arguments, reading_options
from gdviz.cli.source import check_outputs, opened, terminal_progress
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.text import aligned
from gdviz.homework.order import MarkingOrder
from gdviz.homework.rehearsal import rehearse
from gdviz.lessons import SUFFIX, course, is_lesson, write_template
from gdviz.lessons.handout import load_with_answers, write_handout
from gdviz.sources import Request


def run_lessons(parser: ArgumentParser, words: list[str]) -> int:
    parser.add_argument(
        "--new",
        nargs=2,
        metavar=("SOURCE", f"OUT{SUFFIX}"),
        help=_("Write a lesson file to edit, with the data and runs of a saved experiment or a table."),
    )
    parser.add_argument(
        "--check", type=Path, metavar="LESSON", help=_("Run every solution, and say which miss their goal.")
    )
    add_reading_arguments(parser)
    args = parser.parse_args(words)

    if args.check:
        with terminal_progress(_("Checking")) as progress:
            rehearsal = rehearse(load_with_answers(args.check), progress)
        print("\n".join(rehearsal.lines))
        return int(rehearsal.has_faults)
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


def _add_lesson_and_output(parser: ArgumentParser, output: str) -> None:
    parser.add_argument("lesson", type=Path, metavar="LESSON", help=_("Your lesson file, with its answers."))
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar=output, help=_("The file to write.")
    )


def run_assign(parser: ArgumentParser, words: list[str]) -> int:
    _add_lesson_and_output(parser, f"OUT{SUFFIX}")
    args = parser.parse_args(words)

    check_outputs([args.lesson], [args.output])
    write_handout(args.output, load_with_answers(args.lesson))
    note = _("Give the students {handout}. Keep {lesson} to yourself, for marking.")
    print(note.format(handout=args.output, lesson=args.lesson))
    print(
        _("If you have not tried it out yet: {command}").format(
            command=f"gdviz lessons --check {args.lesson}"
        )
    )
    return 0


def run_mark(parser: ArgumentParser, words: list[str]) -> int:
    _add_lesson_and_output(parser, "OUT.csv")
    parser.add_argument(
        "hand_ins",
        type=Path,
        nargs="+",
        metavar="HAND_INS",
        help=_("Files, folders, or a zip of submissions."),
    )
    parser.add_argument(
        "--into", type=Path, metavar="SHEET", help=_("Fill in a copy of this CSV from Canvas or Moodle.")
    )
    parser.add_argument("--column", metavar="NAME", help=_("The column of that sheet for the marks."))
    args = parser.parse_args(words)

    if args.column and not args.into:
        raise InputError(_("--column needs a sheet to fill in. Name it with --into."))
    order = MarkingOrder(args.lesson, args.hand_ins, args.output, args.into, args.column)
    with terminal_progress(_("Marking")) as progress:
        marked, written = order.mark(progress)
    print(order.write(marked, written))
    return 0
