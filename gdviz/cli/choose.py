"""gdviz choose: print a validation curve, and the value that does best on held-out rows."""

import json
from argparse import ArgumentParser

import numpy as np

from gdviz.cli.flags import (
    add_json_argument,
    add_source_arguments,
    add_vary_argument,
    option_words,
    request_from,
)
from gdviz.cli.source import about_the_source, opened, terminal_progress
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.settings.fields import OPTIONS
from gdviz.core.text import aligned, short
from gdviz.training.choosing import FOLDS, USUAL_FOLDS, VARY, growing_curve, variable_options


def run_choose(parser: ArgumentParser, words: list[str]) -> int:
    add_source_arguments(parser)
    add_vary_argument(parser)
    parser.add_argument(
        "--values", nargs="+", metavar="VALUE", help=_("The values to try. Default: some that suit the data.")
    )
    parser.add_argument("--folds", metavar="N", default=USUAL_FOLDS, help=_(FOLDS.help))
    add_json_argument(parser)
    args = parser.parse_args(words)

    count = int(FOLDS.read(args.folds))
    source = opened(request_from(args))
    spec = source.experiment.spec
    if not spec.fits_data:
        raise InputError(_("A function has no rows to hold out."))
    name = args.vary or variable_options(spec)[0]
    option = OPTIONS[name]
    values = args.values and [option.read(word) for word in args.values]
    with terminal_progress(_("Fitting")) as progress:
        *_earlier, curve = growing_curve(source.experiment.data, spec, name, values, count, progress)
    if args.json:
        costs = {key: np.ma.masked_invalid(getattr(curve, key)).tolist() for key in ("train", "validation")}
        print(
            json.dumps(
                {
                    "option": name,
                    "values": curve.values,
                    **costs,
                    "best": curve.best,
                    "scale": curve.spec.scale,
                },
                indent=2,
            )
        )
        return int(curve.best_index is None)
    table = [[VARY.in_words(name), _("training rows"), _("held-out rows")]]
    for value, *pair in zip(curve.values, curve.train, curve.validation, strict=True):
        cells = [short(cost, 6) if np.isfinite(cost) else _("diverged") for cost in pair]
        table.append([option.in_words(value), *cells])
    heading = _("Mean cost ({name}) over {count} folds, without any penalty:")
    lines = [*about_the_source(source), heading.format(name=curve.cost_name.lower(), count=count), ""]
    print("\n".join([*lines, *aligned(table, right=True)]))
    if curve.best_index is None:
        return 1
    best = curve.options_for(curve.best_index)
    flags = " ".join(word for pair in best.items() for word in option_words(*pair))
    print("\n" + _("The held-out rows do best with: {flags}").format(flags=flags))
    return 0
