"""gdviz export: write a picture or a video of a run, with no display."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from gdviz.cli.progress import terminal_progress
from gdviz.cli.qt import check_qt
from gdviz.cli.source import add_source_arguments, check_outputs, opened_from, run_of
from gdviz.core.display import VIEWS, Display, usable_views
from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.options import COUNT, Option
from gdviz.explain.verdict import diagnose

_STEP = Option("--step", N_("The step to show. Default: the last, or where a saved experiment stood."), COUNT)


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


def run(args: Namespace) -> int:
    check_qt(needs_display=False)
    from gdviz.ui.export.figure import Figure, parse_size
    from gdviz.ui.export.headless import finished_scene, start_qt
    from gdviz.ui.export.writers import check_format, write_figure
    from gdviz.ui.theme import THEMES

    path = Path(args.output)
    size = parse_size(args.size or ("960x540" if path.suffix.lower() == ".gif" else "1920x1080"))
    step = None if args.step is None else _STEP.read(args.step)
    check_format(path, size)
    check_outputs([args.source], [args.output])
    opened = opened_from(args)
    runs = [run_of(opened.experiment, spec) for spec in opened.experiment.specs]
    display = replace(Display(), heat_map=args.heat_map, ternary=args.ternary)
    names = usable_views(display.views, runs[0].trace.size) if args.view == "all" else (args.view,)
    start_qt()
    with terminal_progress(_("Drawing")) as progress:
        scene = finished_scene(opened.experiment, runs, display, names, progress)
        if step is not None and step > scene.last_step:
            raise InputError(
                _("The run ends at step {last}, so it has no step {step}.").format(
                    last=scene.last_step, step=step
                )
            )
        step = next(choice for choice in (step, opened.step, scene.last_step) if choice is not None)
        write_figure(path, Figure(scene, names, size, THEMES[args.theme]).at(step), progress)
    if runs[0].status == "diverged":
        print(diagnose(runs[0]).text, file=sys.stderr)
    return int(runs[0].status == "diverged")
