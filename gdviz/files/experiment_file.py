"""Saved experiments: the data, each run's settings, the step and the views, as JSON with a version."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO

from gdviz.core import limits
from gdviz.core.data.dataset import Selection
from gdviz.core.data.frame import DataFrame
from gdviz.core.data.pixels import picture_size
from gdviz.core.display import Look
from gdviz.core.errors import InputError, Progress
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import N_, _
from gdviz.core.opening import reading
from gdviz.core.settings.options import ALL_ROWS, COUNT, Option
from gdviz.core.settings.spec import RunSpec
from gdviz.core.typed.binding import parameter_names
from gdviz.core.typed.formula import read_formula
from gdviz.files import json_text
from gdviz.files.atomic import replacing
from gdviz.files.frame_record import frame_from, frame_record
from gdviz.files.look_record import look_from, look_record
from gdviz.files.records import RunOptions, at, entries, items, read
from gdviz.objectives.objective import objective_for
from gdviz.objectives.reference.function import FunctionReference
from gdviz.tables import choose_columns
from gdviz.training.auto import make_plan, rate_for_the_optimizer

SUFFIX = ".gdviz"
FORMAT = "gdviz experiment"
VERSION = 3  # of lessons too; each version only adds entries, all of which may be left out
# Before this version a hypothesis with no start began at ones, a network at Glorot's weights, pixels were
# features like any other, auto chose no batches, and a function's auto rate was always the cautious one.
_AUTO_START_SINCE = 3

_FILE_KEYS = ("format", "version", "recovery", "step", "look", "scenes")
_SCENE_KEYS = ("step", "look", "data_of")
_STEP = Option(N_("Step"), "", COUNT, unset=N_("to the end"))
_NOT_AN_EXPERIMENT = N_("This is not a gdviz experiment. If it is a table, give it an ending such as .csv.")
_TOO_LARGE = limits.Limit(
    limits.FILE_BYTES.most,
    N_("The saved experiment would be over the limit of 1 GB ({most} bytes). Use fewer rows or columns."),
)
SCENES = limits.Limit(100, N_("There can be at most {most} scenes. Remove one first."))


@dataclass(frozen=True)
class _ExperimentRecord:
    name: str = ""
    features: tuple[str, ...] | None = None
    target: str | None = None
    runs: tuple[Any, ...] = ()
    reading: Mapping[str, Any] = field(default_factory=dict)
    columns: Mapping[str, Any] = field(default_factory=dict)
    lines: Any = None


@dataclass(frozen=True)
class Saved:
    experiment: Experiment
    step: int | None  # None is the end of the run
    recovery: Any = None  # what an autosave noted about its window
    look: Look | None = None


@dataclass(frozen=True)
class LookWithScenes(Look):
    """A window's look includes the scenes that were prepared in it for a presentation."""

    scenes: tuple[Saved, ...] = ()


def is_experiment(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIX)


def _half(progress: Progress | None, start: float) -> Progress:
    return lambda share: progress(start + share / 2) if progress else None


# Plain data


def to_record(experiment: Experiment, progress: Progress | None = None) -> dict[str, Any]:
    """Return plain data with every setting written out, so that a new default changes no saved run."""
    return _settings_record(experiment) | frame_record(experiment.frame, progress or (lambda _share: None))


def _settings_record(experiment: Experiment) -> dict[str, Any]:
    frame = experiment.frame
    selection = experiment.selection
    return {
        "name": experiment.name,
        "features": [frame.column(name).name for name in selection.features],
        "target": frame.column(selection.target).name,
        "runs": [asdict(spec) for spec in experiment.specs],
    }


def from_record(value: Any, progress: Progress | None = None, frame: DataFrame | None = None) -> Experiment:
    """Read an experiment. It needs `columns` or a `frame`. Whatever else is left out takes its default."""
    record = read(_ExperimentRecord, value)
    with at("runs"):
        limits.RUNS.check(len(record.runs))
    specs = []
    for index, run in enumerate(record.runs or [{}]):
        with at(f"runs[{index}]"):
            specs.append(RunSpec(**read(RunOptions, run)))
    with at("runs"):
        if len({spec.function for spec in specs}) > 1:
            raise InputError(_("All runs must descend the same function, or all be fitted to the data."))
    if frame is None:
        frame = frame_from(record.reading, record.columns, record.lines, progress or (lambda _share: None))
    return Experiment(frame, _selection(record, frame, specs[0]), specs[0], tuple(specs[1:]), record.name)


def _selection(record: _ExperimentRecord, frame: DataFrame, spec: RunSpec) -> Selection:
    with at("features"):
        features = tuple(frame.column(name).name for name in record.features or ())
    with at("target"):
        target = None if record.target is None else frame.column(record.target).name
    if record.features is not None and target is not None:
        return Selection(features, target)
    with at("columns"):
        if not frame.rows:
            raise InputError(_("With no rows to judge by, “features” and “target” must name the columns."))
        return choose_columns(frame, features, target, most_classes=spec.output.most_classes)


def _shown_record(step: int | None, look: Look | None) -> dict[str, Any]:
    return {"step": _STEP.read(step)} | ({"look": look_record(look)} if look else {})


def _scene_records(scenes: Sequence[Saved], first: DataFrame) -> Iterator[dict[str, Any]]:
    """Write each table once. `data_of` is the number of an earlier scene, or 0 for the experiment itself."""
    frames = [first]
    for scene in scenes:
        frame = scene.experiment.frame
        data = {"data_of": frames.index(frame)} if frame in frames else frame_record(frame, _half(None, 0))
        yield _shown_record(scene.step, scene.look) | _settings_record(scene.experiment) | data
        frames.append(frame)


def _scenes_from(records: Any, first: DataFrame) -> Iterator[Saved]:
    frames = [first]
    with at("scenes"):
        SCENES.check(len(items(records)))
    for index, record in enumerate(records):
        with at(f"scenes[{index}]"):
            source = entries(record).get("data_of")
            if source is not None and not (type(source) is int and 0 <= source <= index):
                raise InputError(_("“data_of” must be 0 or the number of an earlier scene."))
            scene = _saved_from(record, _SCENE_KEYS, None, None if source is None else frames[source])
        yield scene
        frames.append(scene.experiment.frame)


def _saved_from(
    record: Mapping[str, Any], own_keys: Sequence[str], progress: Progress | None, frame: DataFrame | None
) -> Saved:
    """Read a file's or a scene's step and look. All entries but `own_keys` belong to its experiment."""
    with at("step"):
        step = _STEP.read(record.get("step"))
    look = look_from(record["look"]) if "look" in record else None
    rest = {key: value for key, value in record.items() if key not in own_keys}
    return Saved(from_record(rest, progress, frame), step, record.get("recovery"), look)


def migrated(experiment: Experiment, version: int) -> Experiment:
    """Return an experiment of a saved file or a lesson, changed to give the numbers that its version gave."""
    if version < _AUTO_START_SINCE:
        experiment = experiment.with_runs([_as_before(experiment, spec) for spec in experiment.specs])
    return experiment


def _as_before(experiment: Experiment, spec: RunSpec) -> RunSpec:
    """Return the run with the earlier defaults typed in, wherever auto would now choose otherwise."""
    with suppress(InputError):  # the columns give no run, so it has no numbers to keep
        if spec.uses("image") and spec.image == "auto" and picture_size(experiment.data, "auto"):
            spec = spec.changed(image="none")
        if spec.function and spec.learning_rate is None:
            spec = _at_the_cautious_rate(spec)
        is_dense = spec.uses("hidden")
        if is_dense and spec.batch_size is None and objective_for(experiment.data, spec).is_heavy:
            spec = spec.changed(batch_size=ALL_ROWS)
    spec = spec.changed(init="glorot") if spec.init == "auto" else spec
    if not spec.has_auto_start:
        return spec
    try:
        names = parameter_names(read_formula(spec.hypothesis or ""), experiment.data)
    except InputError:  # it does not go with the data, so it has no numbers to keep
        return spec
    return spec.changed(start=(1.0,) * len(names))


def _at_the_cautious_rate(spec: RunSpec) -> RunSpec:
    """Type in a function's earlier auto rate, which allowed for no cone and no leap off a steep start."""
    plan = make_plan(objective_for(None, spec), spec, provisional=True)
    reference = plan.objective.reference
    assert isinstance(reference, FunctionReference)
    rate = rate_for_the_optimizer(plan, reference.cautious_rate(plan.start, has_corner=reference.cornered))
    decays = plan.jitters or reference.cornered
    if (rate, decays) == (plan.rate, plan.needs_decay) or not (
        plan.optimizer.stability or plan.optimizer.stride
    ):
        return spec
    return spec.changed(
        learning_rate=rate, schedule="cosine" if decays and spec.schedule == "auto" else spec.schedule
    )


# Files


def save(
    path: Path,
    experiment: Experiment,
    step: int | None,
    progress: Progress | None = None,
    *,
    recovery: Mapping[str, Any] | None = None,
    look: Look | None = None,
) -> None:
    """Write the file whole, or leave the earlier one as it is."""
    head = {"format": FORMAT, "version": VERSION} | ({"recovery": dict(recovery)} if recovery else {})
    document = head | _shown_record(step, look) | to_record(experiment, _half(progress, 0))
    if isinstance(look, LookWithScenes):
        document["scenes"] = list(_scene_records(look.scenes, experiment.frame))
    report = _half(progress, 0.5)
    expected = 11 * experiment.frame.rows * len(experiment.frame.columns) + 10_000
    with replacing(path) as file:
        for piece in json_text.pieces(document):
            file.write(piece)
            _TOO_LARGE.check(file.tell() + 1)
            report(min(file.tell() / expected, 1))
        file.write(b"\n")


def load(path: Path, progress: Progress | None = None) -> Saved:
    with reading(path, limits.FILE_BYTES) as file:
        return _saved(_document(file, _half(progress, 0)), _half(progress, 0.5))


def _lines(file: BinaryIO, progress: Progress) -> Iterator[bytes]:
    size = os.fstat(file.fileno()).st_size
    if b"{" not in file.read(64):  # JSON opens at once, after at most a mark and some space
        raise InputError(_(_NOT_AN_EXPERIMENT))
    file.seek(0)
    while lines := file.readlines(1 << 18):
        progress(min(file.tell() / size, 1))
        yield from lines


def _document(file: BinaryIO, progress: Progress) -> Any:
    try:
        return json_text.parse(_lines(file, progress))
    except InputError:
        raise
    except json.JSONDecodeError as error:
        message = _("The file is damaged or cut short at line {line}. Open another copy of it.")
        raise InputError(message.format(line=error.lineno)) from None
    except (ValueError, RecursionError):
        message = _("The file is damaged, or was saved again in another form than UTF-8. Open another copy.")
        raise InputError(message) from None


def _saved(document: Any, progress: Progress) -> Saved:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(_(_NOT_AN_EXPERIMENT))
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise InputError(_("The file is damaged: its format version is missing. Open another copy of it."))
    if version > VERSION:
        message = _(
            "A newer gdviz saved this file, in format version {version}; this one reads up to {known}. "
            "Update gdviz to open it."
        )
        raise InputError(message.format(version=version, known=VERSION))
    saved = _saved_from(document, _FILE_KEYS, progress, None)
    if scenes := tuple(_scenes_from(document.get("scenes", []), saved.experiment.frame)):
        saved = replace(saved, look=LookWithScenes(**vars(saved.look or Look()), scenes=scenes))
    return replace(saved, experiment=migrated(saved.experiment, version))
