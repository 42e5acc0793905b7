"""gdviz export: write a picture or a video of a run, with no display."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from gdviz.cli.progress import terminal_progress
from gdviz.cli.qt import check_qt
from gdviz.cli.source import add_source_arguments, check_outputs, opened_from, run_of
from gdviz.core.display import VIEWS, usable_views
from gdviz.core.errors import InputError
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import N_, _
from gdviz.core.look import Look
from gdviz.core.options import COUNT, Option
from gdviz.explain.verdict import diagnose
from gdviz.state.renaming import renamed
from gdviz.tables.matching import find_column

_STEP = Option("--step", N_("The step to show. Default: the last, or where a saved experiment stood."), COUNT)
_FROM = Option("--from-step", N_("The first step of a video."), COUNT)
_TO = Option("--to-step", N_("The last step of a video."), COUNT)
_TEXTS = {  # Framing's fields, each with its placeholder and help
    "title": ("TEXT", N_("A title above the figure.")),
    "xlim": ("A,B", N_("The range across, of one view.")),
    "ylim": ("A,B", N_("The range upwards, of one view.")),
    "xlabel": ("TEXT", N_("The name of the axis across, of one view.")),
    "ylabel": ("TEXT", N_("The name of the axis upwards, of one view.")),
}


def add_arguments(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    parser.add_argument(
        "-o", "--output", required=True, metavar="OUT", help=_("A .png, .svg, .pdf, .gif or .mp4 file.")
    )
    parser.add_argument(
        "--view", type=str.lower, choices=["all", *VIEWS], default="all", help=_("What to draw.")
    )
    parser.add_argument("--step", metavar="N", help=_(_STEP.help))
    parser.add_argument(
        "--size", metavar="WxH", help=_("In pixels. Default: 1920x1080, or 960x540 for a GIF.")
    )
    parser.add_argument(
        "--theme", type=str.lower, choices=["light", "dark"], default="light", help=_("The colours.")
    )
    parser.add_argument("--heat-map", action="store_true", help=_("In the sweep, vary the momentum too."))
    parser.add_argument("--ternary", action="store_true", help=_("Find a lone weight by ternary search too."))
    parser.add_argument(
        "--hide-answers", action="store_true", help=_("Leave out the optimum and what lies ahead.")
    )
    parser.add_argument("--equal-axes", action="store_true", help=_("Draw a unit equally long on both axes."))
    for name, (placeholder, about) in _TEXTS.items():
        parser.add_argument(f"--{name}", metavar=placeholder, default="", help=_(about))
    for option in (_FROM, _TO):
        parser.add_argument(option.label, metavar="N", help=_(option.help))
    parser.add_argument(
        "--rename",
        action="append",
        default=[],
        metavar="OLD=NEW",
        help=_("Show a column under another name."),
    )


def _with_names(experiment: Experiment, pairs: list[str]) -> Experiment:
    for pair in pairs:
        old, sign, new = pair.partition("=")
        if not sign:
            raise InputError(_("Write --rename as OLD=NEW, such as x1=Rooms."))
        experiment = renamed(experiment, find_column(experiment.frame, old.strip()).name, new)
    return experiment


def run(args: Namespace) -> int:
    check_qt(needs_display=False)
    from gdviz.ui.export.figure import Figure, parse_size
    from gdviz.ui.export.framing import Framing, check_step
    from gdviz.ui.export.headless import finished_scene, start_qt
    from gdviz.ui.export.writers import VIDEOS, check_format, write_figure
    from gdviz.ui.theme import THEMES

    path = Path(args.output)
    size = parse_size(args.size or ("960x540" if path.suffix.lower() == ".gif" else "1920x1080"))
    step = None if args.step is None else _STEP.read(args.step)
    framing = Framing(
        equal_axes=args.equal_axes,
        from_step=None if args.from_step is None else _FROM.read(args.from_step),
        to_step=None if args.to_step is None else _TO.read(args.to_step),
        **{name: getattr(args, name) for name in _TEXTS},
    )
    check_format(path, size)
    if path.suffix.lower() not in VIDEOS and (args.from_step or args.to_step):
        raise InputError(_("--from-step and --to-step are for a .gif or an .mp4. For a picture, use --step."))
    check_outputs([args.source], [args.output])
    opened = opened_from(args)
    experiment = _with_names(opened.experiment, args.rename)
    runs = [run_of(experiment, spec) for spec in experiment.specs]
    look = opened.look or Look()
    switched_on = {name: True for name in ("heat_map", "ternary", "hide_answers") if getattr(args, name)}
    display = replace(look.display, **switched_on)  # type: ignore[arg-type]
    names = usable_views(display.views, runs[0].trace.size) if args.view == "all" else (args.view,)
    start_qt()
    with terminal_progress(_("Drawing")) as progress:
        scene = finished_scene(experiment, runs, display, names, progress)
        check_step(step or 0, scene.last_step)
        step = next(choice for choice in (step, opened.step, scene.last_step) if choice is not None)
        figure = Figure(scene, names, size, THEMES[args.theme], zooms=look.zooms, framing=framing)
        write_figure(path, figure.at(step), progress)
    if runs[0].status == "diverged":
        print(diagnose(runs[0]).text, file=sys.stderr)
    return int(runs[0].status == "diverged")
