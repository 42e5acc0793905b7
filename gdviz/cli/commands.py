"""The short commands: the window, code, check and export."""

import json
import sys
from argparse import ArgumentParser
from pathlib import Path

from gdviz.api.qt import check_qt
from gdviz.cli.flags import (
    add_json_argument,
    add_source_arguments,
    add_vary_argument,
    request_from,
)
from gdviz.cli.source import check_outputs, opened, run_of, terminal_progress
from gdviz.core.catalog.views import VIEWS
from gdviz.core.display import Look
from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.settings.spec import RunSpec
from gdviz.diagnosis.status import assess
from gdviz.diagnosis.verdict import diagnose
from gdviz.explain.scripts import STYLES, save_data, save_script, script_for
from gdviz.loops import check_log, read_log
from gdviz.loops.checks.report import REPORTED
from gdviz.sources import is_built_in, open_source
from gdviz.state.edits.table import with_names
from gdviz.state.scene import Results


def run_window(parser: ArgumentParser, words: list[str]) -> int:
    add_source_arguments(parser, optional=True)
    args = parser.parse_args(words)

    request = request_from(args)
    RunSpec().changed(**request.options)  # what is quick to refuse is refused before a window opens
    if is_built_in(request.source):
        open_source(request)
    elif request.source and not Path(request.source).exists():
        raise InputError(_("There is no file {path}. Check its name and folder.").format(path=request.source))
    check_qt(needs_display=True)
    from gdviz.ui.app import run_window

    return run_window(request)


def run_code(parser: ArgumentParser, words: list[str]) -> int:
    add_source_arguments(parser)
    parser.add_argument(
        "--style", type=str.lower, choices=STYLES, default="tensorflow", help=_("The library to use.")
    )
    parser.add_argument("-o", "--output", metavar="OUT.py", help=_("Write the script to this file."))
    args = parser.parse_args(words)

    check_outputs([args.source], [args.output])
    result = run_of(opened(request_from(args)).experiment)
    if args.output:
        data = save_script(Path(args.output), result.plan, result.steps, args.style)
    else:
        data = save_data(result.plan, Path(), Path(args.source).stem.replace(":", "-"))
        print(script_for(result.plan, result.steps, args.style, data.name if data else ""), end="")
    if data is not None:
        print(_("The data is in {path}. Keep it beside the script.").format(path=data), file=sys.stderr)
    return 0


def run_check(parser: ArgumentParser, words: list[str]) -> int:
    add_source_arguments(parser)
    parser.add_argument("log", metavar="LOG", help=_("A text file with what the loop printed."))
    add_json_argument(parser)
    args = parser.parse_args(words)

    text = read_log(Path(args.log))
    experiment = opened(request_from(args)).experiment
    with terminal_progress(_("Checking")) as progress:
        check = check_log(experiment.data, experiment.spec, text, progress)
    if args.json:
        print(json.dumps({key: getattr(check, key) for key in REPORTED}, indent=2))
    else:
        print(check)
    return int(not check.matches)


_STEPS = {
    "--step": N_("The step to show. Default: the last, or where a saved experiment stood."),
    "--from-step": N_("The first step of a video."),
    "--to-step": N_("The last step of a video."),
}
_TEXTS = {  # Framing's fields, each with its placeholder and help
    "title": ("TEXT", N_("A title above the figure.")),
    "xlim": ("A,B", N_("The range across, of one view.")),
    "ylim": ("A,B", N_("The range upwards, of one view.")),
    "xlabel": ("TEXT", N_("The name of the axis across, of one view.")),
    "ylabel": ("TEXT", N_("The name of the axis upwards, of one view.")),
}


def _new_names(pairs: list[str]) -> list[tuple[str, str]]:
    if not all("=" in pair for pair in pairs):
        raise InputError(_("Write --rename as OLD=NEW, such as x1=Rooms."))
    return [pair.partition("=")[::2] for pair in pairs]


def run_export(parser: ArgumentParser, words: list[str]) -> int:
    add_source_arguments(parser)
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help=_("A .png, .svg, .pdf, .gif, .mp4 or .html file."),
    )
    parser.add_argument(
        "--view", type=str.lower, choices=["all", *VIEWS], default="all", help=_("What to draw.")
    )
    parser.add_argument(
        "--size",
        metavar="WxH",
        help=_("In pixels. Default: 1920x1080, 960x540 for a GIF, or 640x432 for each view of an .html."),
    )
    parser.add_argument(
        "--theme", type=str.lower, choices=["light", "dark"], default="light", help=_("The colours.")
    )
    add_vary_argument(parser)
    parser.add_argument("--heat-map", action="store_true", help=_("In the sweep, vary the momentum too."))
    parser.add_argument("--ternary", action="store_true", help=_("Find a lone weight by ternary search too."))
    parser.add_argument(
        "--hide-answers", action="store_true", help=_("Leave out the optimum and what lies ahead.")
    )
    parser.add_argument("--equal-axes", action="store_true", help=_("Draw a unit equally long on both axes."))
    for name, (placeholder, about) in _TEXTS.items():
        parser.add_argument(f"--{name}", metavar=placeholder, default="", help=_(about))
    for flag, about in _STEPS.items():
        parser.add_argument(flag, metavar="N", help=_(about))
    parser.add_argument(
        "--rename",
        action="append",
        default=[],
        metavar="OLD=NEW",
        help=_("Show a column under another name."),
    )
    args = parser.parse_args(words)

    check_qt(needs_display=False)
    from gdviz.ui.export.order import OPTIONS, Order

    order = Order.read(Path(args.output), {name: getattr(args, name) for name in OPTIONS})
    check_outputs([args.source], [args.output])
    source = opened(request_from(args))
    experiment = with_names(source.experiment, _new_names(args.rename))
    runs = tuple(run_of(experiment, spec) for spec in experiment.specs)
    results = Results(experiment, experiment.data_to_fit, runs, ("",) * len(runs))
    with terminal_progress(_("Drawing")) as progress:
        order.write(results, source.look or Look(), progress, source.step)
    for warning in order.warnings:
        print(warning, file=sys.stderr)
    if assess(runs[0]) != "diverged":
        return 0
    print(diagnose(runs[0]).text, file=sys.stderr)
    return 1
