"""gdviz fit: run, and print the steps, the model and the verdict."""

import json
import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gdviz.cli.flags import (
    add_json_argument,
    add_source_arguments,
    fix_flags,
    reading_options,
    request_from,
)
from gdviz.cli.source import about_the_source, check_outputs, notes_on, opened, run_of, terminal_progress
from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.settings.options import POSITIVE_COUNT, Option
from gdviz.core.text import aligned
from gdviz.diagnosis.verdict import judge
from gdviz.explain.report import report, report_lines
from gdviz.files.experiment_file import SUFFIX, is_experiment, save
from gdviz.files.spreadsheets import write_history, write_predictions
from gdviz.training.predict import Predictions, predict_rows, predict_typed
from gdviz.training.run import Run
from gdviz.training.ternary import ternary_search

_EVERY = Option("--every", N_("Print every Nth step. Default: about ten steps."), POSITIVE_COUNT)
_MOST_PREDICTIONS = 1_000  # that are printed, if a file has them all


def run_fit(parser: ArgumentParser, words: list[str]) -> int:
    add_source_arguments(parser)
    parser.add_argument("--every", metavar="N", help=_(_EVERY.help))
    parser.add_argument("--history", metavar="OUT.csv", help=_("Write every step to this file."))
    parser.add_argument(
        "--predict",
        metavar="VALUES|TABLE",
        help=_("Predict for a table, or for typed values: commas between values, semicolons between rows."),
    )
    parser.add_argument("--predictions", metavar="OUT.csv", help=_("Write the predictions to this file."))
    parser.add_argument("--save", metavar=f"OUT{SUFFIX}", help=_("Save the data and settings to this file."))
    parser.add_argument("--ternary", action="store_true", help=_("Find a lone weight by ternary search too."))
    add_json_argument(parser)
    args = parser.parse_args(words)

    every = None if args.every is None else _EVERY.read(args.every)
    if args.predictions and args.predict is None:
        raise InputError(_("--predictions needs --predict, which says what to predict for."))
    check_outputs([args.source, args.predict], [args.history, args.predictions, args.save])
    if args.save is not None and not is_experiment(Path(args.save)):
        raise InputError(_("The name after --save must end in .gdviz, so that gdviz can open it again."))
    source = opened(request_from(args))
    result = run_of(source.experiment)
    # Without a table as SOURCE, the reading flags are for the table to predict for.
    reading = {} if source.table else reading_options(args)
    if args.predict is not None and result.objective.model is None:
        raise InputError(_("A function has no data, so there is nothing to predict."))
    try:
        predictions = None if args.predict is None else _predictions(result, args.predict, reading)
    except InputError:
        # The values may have been meant for other columns than those that were chosen.
        print("\n".join(about_the_source(source)), file=sys.stderr)
        raise
    verdict = judge(result)
    search = ternary_search(result) if args.ternary else None
    if args.save:
        with terminal_progress(_("Writing")) as progress:
            save(Path(args.save), source.experiment, None, progress, look=source.look)
    if args.history:
        with terminal_progress(_("Writing")) as progress:
            write_history(Path(args.history), result, progress)
    if predictions and args.predictions:
        write_predictions(Path(args.predictions), predictions, result.data.target.name)
    if args.json:
        extras: dict[str, object] = {"notes": notes_on(source)}
        if predictions:
            extras["predictions"] = np.ma.masked_invalid(predictions.values).tolist()
            extras["predicted_classes"] = predictions.classes
        if search:
            extras["ternary"] = {
                key: getattr(search, key) for key in ("weight", "cost", "found", "evaluations")
            }
        print(json.dumps(report(result, verdict) | extras, indent=2, allow_nan=False))
    else:
        lines = [*about_the_source(source), *report_lines(result, every)]
        if predictions:
            most = _MOST_PREDICTIONS if args.predictions else None
            lines += _prediction_lines(predictions, result.data.target.name, most)
        lines += ["", verdict.text]
        lines += [f"  {fix.label}: {fix_flags(fix, source.experiment)}" for fix in verdict.fixes]
        if search:
            descent = _("Descent evaluates the cost and its slope once a step: {count} times.")
            lines.append(f"{search.sentence} {descent.format(count=f'{result.steps:,}')}")
        print("\n".join(lines))
    return int(verdict.status == "diverged")


def _predictions(result: Run, wanted: str, reading: dict[str, Any]) -> Predictions:
    if not (os.path.exists(wanted) or Path(wanted).suffix[1:].isalpha()):  # noqa: PTH110 (never raises)
        return predict_typed(result, wanted)
    with terminal_progress(_("Reading")) as progress:
        predictions = predict_rows(result, wanted, progress, **reading)
    for note in predictions.notes:
        print(f"{Path(wanted).name}: {note.message}", file=sys.stderr)
    return predictions


def _prediction_lines(predictions: Predictions, target: str, most: int | None) -> Iterator[str]:
    count = len(predictions.values)
    rows = [predictions.cells(row) for row in range(count)[:most]]
    yield ""
    yield from aligned([predictions.headings(target), *rows], right=True)
    if len(rows) < count:
        yield _("The file has all {count} predictions.").format(count=f"{count:,}")
