"""Runs side by side: ready-made comparisons, names for the runs, and a table of how they did."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from gdviz.core import limits
from gdviz.core.arrays import Floats
from gdviz.core.catalog.costs import COSTS
from gdviz.core.catalog.optimizers import CONVENTIONS, OPTIMIZERS
from gdviz.core.catalog.scaling import COORDINATES
from gdviz.core.errors import Progress
from gdviz.core.i18n import N_, _
from gdviz.core.settings.fields import OPTIONS
from gdviz.core.settings.options import ALL_ROWS, SWITCH
from gdviz.core.settings.spec import RunSpec
from gdviz.core.text import listing, percent, rounded, short
from gdviz.diagnosis.status import status_in_words
from gdviz.engine.plan import Plan
from gdviz.training.auto import auto_rate, make_plan
from gdviz.training.run import Run
from gdviz.training.sweeps import affordable, at_rate, best_rate, shared_rates

_RACE_STEPS = 200  # after many more, every optimizer has arrived and none stands out
_USUAL_BATCH = 32  # Keras's default
_MOST_EPOCHS = 50
_MOST_UPDATES = 200_000  # in batches of one row, so that the comparison takes only a moment
_USUAL_VALIDATION = 0.2  # of the rows, as most courses set aside
_DEGREES = (3, 1, 9)  # a middling one, then too few terms and too many for most small tables
_PENALTIES = (0.01, 0.0, 1.0)
_OF_THE_MODEL = ("model", "hypothesis", "hidden", "activation", "bias", "degree", "cross_terms")
_ACCURACIES = {"validation": N_("validation accuracy"), "test": N_("test accuracy")}
_RMSES = {"train": N_("training RMSE"), "validation": N_("validation RMSE"), "test": N_("test RMSE")}


def _rates(plan: Plan, _progress: Progress) -> list[RunSpec]:
    if plan.limit is None or not plan.limit.sharp:
        return [at_rate(plan, rounded(plan.rate * factor)) for factor in (1, 0.1, 10)]
    return [at_rate(plan, rounded(plan.limit.rate * share)) for share in (0.2, 0.02, 0.92)]


def _scalings(plan: Plan, _progress: Progress) -> list[RunSpec]:
    return [plan.spec.changed(scale=scale, learning_rate=None) for scale in ("none", "standard")]


def _batches(plan: Plan, _progress: Progress) -> list[RunSpec]:
    """The runs have the same rate and passes over the data, so that only the batches differ."""
    rows = plan.objective.rows
    rate = plan.spec.learning_rate or rounded(min(plan.rate, auto_rate(replace(plan, batch_size=1)) / 2), 1)
    epochs = plan.spec.epochs or max(1, min(_MOST_EPOCHS, _MOST_UPDATES // rows))
    usual = plan.batch_size if (plan.batch_size or 0) > 1 else max(2, min(_USUAL_BATCH, rows // 3))
    sizes = (usual, ALL_ROWS if plan.objective.is_heavy else None, 1)  # None would let auto choose batches
    return [at_rate(plan, rate, batch_size=size, epochs=epochs) for size in sizes]


def validation_fraction_for(spec: RunSpec) -> float:
    """Return the share of validation rows: the one that is set, or else a usual one that leaves room."""
    return spec.validation_fraction or min(_USUAL_VALIDATION, rounded((1 - spec.test_fraction) / 3, 1))


def _candidates(option: str, usual: Sequence[float], plan: Plan, _progress: Progress) -> list[RunSpec]:
    """The runs share their validation rows, and each gets the rate that suits its own cost.

    A value that the user has set takes the place of the first usual one.
    """
    spec = plan.spec.changed(validation_fraction=validation_fraction_for(plan.spec), learning_rate=None)
    own = getattr(spec, option)
    values = usual if own in usual else (own, *usual[1:])
    return [spec.changed(**{option: value}) for value in values]


def _entrants(plan: Plan) -> list[str]:
    """List the run's own optimizer first, then all the others, though they may not all fit."""
    return sorted(OPTIMIZERS, key=lambda name: name != plan.spec.optimizer)


def _at_one_rate(plan: Plan, _progress: Progress) -> list[RunSpec]:
    """The runs have the same rate, scaling and steps, so that only the rule differs."""
    length = {"steps": _RACE_STEPS} if plan.open_ended else {}
    return [
        at_rate(plan, plan.rate, optimizer=name, **length) for name in _entrants(plan)[: limits.RUNS.most]
    ]


def _at_best_rates(plan: Plan, progress: Progress) -> list[RunSpec]:
    """The runs are as long as the sweep's, since a best rate is the best for one length only."""
    specs = _at_one_rate(plan, progress)
    steps = affordable(make_plan(plan.objective, specs[0]), 256, 64)[0].steps
    plans = [make_plan(plan.objective, spec.changed(steps=steps)) for spec in specs]
    rates = shared_rates(plans)
    tuned = []
    for done, each in enumerate(plans):
        rate = best_rate(each, rates, partial(_report, progress, done / len(plans)))
        tuned.append(at_rate(each, rate))
    return tuned


def _report(progress: Progress, share: float, _within: float) -> None:
    progress(share)


def left_out(plan: Plan) -> str:
    """Name the optimizers for which there is no room."""
    names = [_(OPTIMIZERS[name].label) for name in _entrants(plan)[limits.RUNS.most :]]
    message = _("Only {most} runs fit, so these are left out: {names}. Choose one first to have it in.")
    return message.format(most=limits.RUNS.most, names=listing(names)) if names else ""


@dataclass(frozen=True)
class ComparisonPreset:
    label: str
    specs: Callable[[Plan, Progress], list[RunSpec]]
    varies: str  # the option in which its runs differ

    @property
    def by_epoch(self) -> bool:
        return self.varies == "batch_size"

    @property
    def of_optimizers(self) -> bool:
        return self.varies == "optimizer"


COMPARISONS = {
    "rates": ComparisonPreset(N_("Three rates"), _rates, "learning_rate"),
    "scaling": ComparisonPreset(N_("Raw or standardized"), _scalings, "scale"),
    "batches": ComparisonPreset(N_("Three batch sizes"), _batches, "batch_size"),
    "degrees": ComparisonPreset(N_("Three degrees"), partial(_candidates, "degree", _DEGREES), "degree"),
    "penalties": ComparisonPreset(N_("Three penalties"), partial(_candidates, "l2", _PENALTIES), "l2"),
    "optimizers": ComparisonPreset(N_("All optimizers, one rate"), _at_one_rate, "optimizer"),
    "best-rates": ComparisonPreset(N_("All optimizers, best rates"), _at_best_rates, "optimizer"),
}


def run_names(specs: Sequence[RunSpec], plans: Sequence[Plan | None]) -> list[str]:
    """Name each run by those of the settings that it uses which are not the same in all."""
    varied, telling = _varied_and_telling(tuple(specs))
    described = [
        {name: _describe(name, spec, plan) if is_telling else "" for name, is_telling in options.items()}
        for spec, plan, options in zip(specs, plans, telling, strict=True)
    ]
    differing = [name for name in described[0] if len({words[name] for words in described}) > 1]
    # What auto chose is left out while something that was asked for tells the runs apart.
    asked = [name for name in differing if name in varied]
    shown = asked or differing or ["learning_rate"]
    if "optimizer" in shown:  # without their rates, a ranking of optimizers means nothing
        shown = [*(name for name in shown if name != "learning_rate"), "learning_rate"]
    names = [", ".join(dict.fromkeys(filter(None, map(words.get, shown)))) for words in described]
    return [
        _("{name} (pinned)").format(name=name) if name in names[:index] else name
        for index, name in enumerate(names)
    ]


@lru_cache(maxsize=4)  # a drag of the data asks at every frame, with the same settings
def _varied_and_telling(specs: tuple[RunSpec, ...]) -> tuple[set[str], list[dict[str, bool]]]:
    """Return the options that differ, and for each run whether those and auto's choices tell of it."""
    varied = {name for name in OPTIONS if len({getattr(spec, name) for spec in specs}) > 1}
    candidates = [
        name
        for name, option in OPTIONS.items()
        if name in (*varied, "learning_rate", "scale") and not option.internal
    ]
    return varied, [{name: _is_telling(name, spec, specs) for name in candidates} for spec in specs]


def _value_in_use(name: str, spec: RunSpec) -> Any:
    return spec.constants.get(name, getattr(spec, name))


def _is_telling(name: str, spec: RunSpec, specs: Sequence[RunSpec]) -> bool:
    """An option that only some runs use is named if it was set, or if those runs differ in it."""
    values = [_value_in_use(name, each) for each in specs if each.uses(name)]
    is_set = getattr(spec, name) != getattr(RunSpec, name)
    return spec.uses(name) and (is_set or len(values) == len(specs) or len(set(values)) > 1)


def _describe(name: str, spec: RunSpec, plan: Plan | None) -> str:
    option = OPTIONS[name]
    value = _value_in_use(name, spec)
    if name == "learning_rate":
        rate = plan.rate if plan else value
        return _("rate {rate}").format(rate=short(rate) if rate else _("auto"))
    if name == "scale" and plan:
        return _(COORDINATES[plan.objective.scale]) or _("raw")
    if name in ("steps", "epochs"):
        if spec.epochs is not None:
            return _("{count} epochs").format(count=f"{spec.epochs:,}")
        return _("to the end") if spec.steps is None else _("{count} steps").format(count=f"{spec.steps:,}")
    if name == "momentum":  # its label would repeat the optimizer's name
        return f"β {option.in_words(value)}"
    if name == "batch_size":
        return _("all rows") if value is None else _("batches of {size}").format(size=value)
    if option.values.choices:
        return option.in_words(value)
    separator = ": " if option.values is SWITCH else " "
    return _(option.label) + separator + option.in_words(value)


def shared_convention(specs: Sequence[RunSpec]) -> str:
    """Where the runs' conventions differ, their names tell them."""
    used = {spec.convention for spec in specs if spec.uses("convention")}
    if len(used) != 1:
        return ""
    return _("The optimizers follow the {library} convention.").format(library=_(CONVENTIONS[used.pop()]))


@dataclass(frozen=True)
class Measure:
    """What some runs are compared by. Its name has a place in a table's heading and on an axis."""

    name: str
    on: Callable[
        [Run, str, Floats, int | None], Floats
    ]  # (run, part of the rows, path, at most so many rows)
    reason: str = ""  # why it is not the cost that each run lowers


def _unpenalised_cost(run: Run, part: str, path: Floats, most_rows: int | None) -> Floats:
    return np.asarray(run.objective.cost_on(part, path, most_rows))


def _rmse(run: Run, part: str, path: Floats, most_rows: int | None) -> Floats:
    examples = run.model.examples
    rows = examples.sample(examples.parts[part], most_rows or examples.data.rows)
    with np.errstate(all="ignore"):
        return np.array([run.model.scores(rows, parameters).rmse for parameters in path])


OWN_COST = Measure(N_("cost"), _unpenalised_cost)
_UNPENALISED = Measure(
    N_("cost without penalty"),
    _unpenalised_cost,
    N_("The penalties differ, so the runs are compared without them."),
)
_RMSE = Measure(N_("RMSE"), _rmse, N_("The costs differ, so the runs are compared by their RMSE."))


def _cost_function(run: Run) -> object:
    spec = run.plan.spec
    if spec.output.classifies:
        return spec.cost.replace("cross-entropy", "log-loss")  # two names for the same thing
    cost = COSTS[spec.cost]
    return spec.cost, spec.delta if cost.uses_delta else None, None if cost.averaged else run.objective.rows


def _model(run: Run) -> object:
    return run.model.examples, [getattr(run.plan.spec, name) for name in _OF_THE_MODEL]


def _penalty(run: Run) -> object:
    """The same λ is another penalty on other weights, or on weights that are scaled in another way."""
    spec = run.plan.spec
    scale = run.objective.scale if spec.hidden else spec.scale
    return (spec.l2, scale, _model(run)) if spec.l2 else None


def _agree(runs: Sequence[Run], aspect: Callable[[Run], object]) -> bool:
    fitted = [run for run in runs if run.objective.model]
    return all(aspect(run) == aspect(fitted[0]) for run in fitted[1:])


def shared_measure(runs: Sequence[Run]) -> Measure:
    """Return the cost if it means the same for all these runs, or else the nearest thing that does."""
    if not _agree(runs, _cost_function):
        return _RMSE
    return OWN_COST if _agree(runs, _penalty) else _UNPENALISED


def share_an_optimum(runs: Sequence[Run]) -> bool:
    """Tell whether the runs lower one cost of one model on the same rows, so that one best holds for all."""
    return shared_measure(runs) is OWN_COST and _agree(runs, _model)


def _judging_part(runs: Sequence[Run]) -> str | None:
    """Name the held-out rows to compare runs on. Where there are validation rows, the test stays unseen."""
    parts = {part for run in runs if run.objective.model for part in run.model.examples.parts}
    return next((part for part in ("validation", "test") if part in parts), None)


def comparison_notes(runs: Sequence[Run]) -> list[str]:
    """Say what the runs are compared by, where that is not plain."""
    measure = shared_measure(runs)
    notes = [] if measure is OWN_COST else [_(measure.reason)]
    part = _judging_part(runs)
    held_out = [run.model.examples.is_in(part) for run in runs] if part else []
    if not all(np.array_equal(rows, held_out[0]) for rows in held_out):
        notes.append(_("The runs keep different rows out, so their scores are not a fair comparison."))
    elif part == "validation":
        notes.append(_("Choose by the validation rows. Any test rows are for the chosen run alone."))
    elif not share_an_optimum(runs):
        notes.append(_("Training rows favour the more flexible model. To choose, set validation rows aside."))
    return notes


def comparison_table(runs: Sequence[Run | None]) -> list[list[str]]:
    """Return a row of headings, then one row for each run."""
    present = [run for run in runs if run]
    fitted = [run for run in present if run.objective.model]
    classifiers = [run for run in fitted if run.model.examples.classes is not None]
    part = _judging_part(present)
    is_one_race = share_an_optimum(present)
    # Runs are chosen between by a score that their training and held-out rows share.
    shows_cost = shared_measure(present) is OWN_COST and (not part or (is_one_race and part == "test"))
    columns: dict[str, Callable[[Run], str]] = {}
    if classifiers:
        columns[_("accuracy")] = partial(_accuracy, "train")
    if classifiers and part:
        columns[_(_ACCURACIES[part])] = partial(_accuracy, part)
    if shows_cost:
        columns[_("final cost")] = lambda run: run.objective.cost_text(run.cost, 5)
    if classifiers and part == "validation" and shared_measure(present) is not _RMSE:
        columns[_("validation cost")] = _validation_cost  # on few rows, accuracies often tie
    if len(classifiers) < len(fitted):
        parts = filter(None, [None if shows_cost else "train", part])
        columns |= {_(_RMSES[each]): partial(_final_rmse, each) for each in parts}
    if is_one_race:
        columns[_("steps to 1%")] = _steps_to_near
    columns[_("status")] = status_in_words
    rows = ([cell(run) if run and run.finished else "–" for cell in columns.values()] for run in runs)
    return [list(columns), *rows]


def _final_rmse(part: str, run: Run) -> str:
    if part == "train" and 0 <= run.cost <= run.objective.reference.negligible_cost:
        return "0"
    return short(run.scores[part].rmse, 5) if part in run.scores else "–"


def _validation_cost(run: Run) -> str:
    cost = run.objective.cost_on("validation", run.end)
    return "–" if cost is None else short(float(cost), 5)


def _accuracy(part: str, run: Run) -> str:
    scores = run.scores.get(part)
    return "–" if scores is None or scores.accuracy is None else percent(scores.accuracy)


def _steps_to_near(run: Run) -> str:
    steps = run.steps_to_within_a_percent
    return "–" if steps is None else f"{steps:,}"
