"""Reading a lesson file. A mistake is reported with its place, such as “step 2: goal”."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from gdviz.core.catalog.views import VIEWS
from gdviz.core.data.dataset import Selection, select
from gdviz.core.display import BLOCKS, Display
from gdviz.core.errors import InputError
from gdviz.core.experiment import Experiment, for_text_target, of_function
from gdviz.core.i18n import LANGUAGES, N_, _
from gdviz.core.limits import Limit
from gdviz.core.samples import SAMPLE_OPTIONS, Sample
from gdviz.core.settings.fields import OPTIONS
from gdviz.core.settings.options import (
    COUNT,
    NOT_NEGATIVE,
    POSITIVE_COUNT,
    number_where,
    one_of,
)
from gdviz.core.text import listing
from gdviz.explain.scripts import STYLES
from gdviz.files.experiment_file import VERSION, from_record, migrated
from gdviz.files.look_record import display_changes
from gdviz.files.records import (
    RunOptions,
    at,
    entries,
    names_among,
    read,
    read_entries,
    read_options,
    text,
)
from gdviz.lessons.goals import CONDITIONS, Goal
from gdviz.lessons.lesson import Lesson, Step
from gdviz.lessons.questions import ChoiceQuestion, NumberQuestion, RunQuestion, Text, plain_name
from gdviz.objectives.objective import objective_for
from gdviz.tables.formats.delimited import read_plain_text

SUFFIX = ".toml"
LESSON_BYTES = Limit(5_000_000, N_("The lesson is over the limit of {most} bytes. Use less data in it."))
_STEPS = Limit(100, N_("A lesson may have at most {most} steps."))
WITHHELD = "?"  # stands in a handout for a number
_USUAL_SHARE = 0.01  # by which a run's number may be off; three significant digits are always within it
_POINTS = number_where(lambda points: 0 <= points <= 1_000, N_("a number from 0 to 1,000"))
_ANY_NUMBER = number_where(lambda _number: True, N_("a number such as 2.5"))
# These are made of answers, so that hiding some marks or numbers in them is not enough.
_TELLING_PANELS = ("working", "steps", "results", "compare")


def _text(value: Any) -> Text:
    by_language = entries(value, LANGUAGES) if isinstance(value, Mapping) else {"en": value}
    return Text({code: text(words).strip() for code, words in by_language.items()})


def _cursor(value: Any) -> Any:
    return None if value == "end" else read(COUNT, value)


def _goal(value: Any) -> dict[str, Any]:
    kinds = {name: condition.option.values for name, condition in CONDITIONS.items()}
    return read_entries(kinds | {"settings": RunOptions}, value)


@dataclass(frozen=True)
class _RunNumberRecord:
    of: str = ""
    at: Annotated[int | None, _cursor] = None


def _number(value: Any) -> Any:
    if value == WITHHELD:
        return value
    return read(_RunNumberRecord if isinstance(value, Mapping) else _ANY_NUMBER, value)


def _tolerance(value: Any) -> tuple[float, float]:
    """Read an amount such as 0.5, or a share such as "2%", as the pair of both."""
    if isinstance(value, str) and value.endswith("%"):
        return 0.0, read(NOT_NEGATIVE, value[:-1]) / 100
    return read(NOT_NEGATIVE, value), 0.0


_Text = Annotated[Text, _text]
_NO_TEXT = _text("")


@dataclass(frozen=True)
class _LessonRecord:
    version: Any = 1  # the first version need not name itself
    title: _Text | None = None
    vary: bool = False
    handout: str = ""
    experiment: Mapping[str, Any] = field(default_factory=dict)
    look: Mapping[str, Any] = field(default_factory=dict)
    steps: tuple[Any, ...] = ()


@dataclass(frozen=True)
class _StepRecord:
    experiment: Mapping[str, Any] | None = None
    features: tuple[str, ...] | None = None
    settings: RunOptions = field(default_factory=dict)
    pinned: tuple[RunOptions, ...] | None = None
    look: Mapping[str, Any] = field(default_factory=dict)
    ask_look: Mapping[str, Any] = field(default_factory=dict)
    at: Annotated[int | None, _cursor] = 0
    ask: _Text = _NO_TEXT
    choices: tuple[_Text, ...] | None = None
    answer: Annotated[int | None, POSITIVE_COUNT] = None
    number: Annotated[float | str | _RunNumberRecord | None, _number] = None
    tolerance: Annotated[tuple[float, float] | None, _tolerance] = None
    loop: bool = False
    points: Annotated[float | None, _POINTS] = None
    task: _Text = _NO_TEXT
    goal: Annotated[dict[str, Any], _goal] | None = None
    solution: Mapping[str, Any] | None = None
    explain: _Text = _NO_TEXT


def is_lesson(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIX)


def load(path: Path) -> Lesson:
    source = read_plain_text(path, LESSON_BYTES)
    with at(path.name):
        return parse(source, path.stem)


def variant(lesson: Lesson, student: str) -> Lesson:
    """Return the lesson as this student gets it."""
    if lesson.varies and lesson.source:
        return parse(lesson.source, lesson.name, student)
    return replace(lesson, student=student)


def document_of(source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(source.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise InputError(_("This is not valid TOML: {reason}").format(reason=error)) from None


def parse(source: str, name: str, student: str = "") -> Lesson:
    document = document_of(source)
    if document.get("version", 1) not in range(1, VERSION + 1):
        raise InputError(_("This lesson was written for a newer gdviz. Update gdviz to open it."))
    record = read(_LessonRecord, document)
    version = record.version
    if record.vary and "sample" not in record.experiment:
        raise InputError(_("“vary” needs a sample in [experiment], from which each student's data is drawn."))
    experiment_of = partial(_experiment, name=name, version=version, student=student if record.vary else "")
    experiment = experiment_of(record.experiment)
    with at("look"):
        # A lesson's text names its weight, so the view does not choose one.
        first = Display(weight=0)
        if version <= 2:  # its Loss opened on logarithmic axes
            first = replace(first, log_cost=True, log_steps=True)
        display = _changed(first, record.look, version)
    with at("steps"):
        _STEPS.check(len(record.steps))
        if not record.steps:
            raise InputError(_("A lesson needs at least one step, under [[steps]]."))
    steps = []
    for number, entry in enumerate(record.steps, 1):
        with at(_("step {number}").format(number=number)):
            step = read(_StepRecord, entry)
            own = experiment if step.experiment is None else experiment_of(step.experiment)
            steps.append(_step(step, own, display, version, is_homework=bool(record.handout)))
    title = _text(name) if record.title is None else record.title
    experiment = migrated(experiment, version)
    return Lesson(
        name, title, experiment, display, tuple(steps), source, record.vary, record.handout, student
    )


@at("experiment")
def _experiment(record: Mapping[str, Any], name: str, version: int, student: str) -> Experiment:
    if "function" in record:
        experiment = read_entries({"function": _function, "settings": RunOptions}, record)["function"]
    elif "sample" in record:
        experiment = read_entries({"sample": _sample, "settings": RunOptions}, record)["sample"].experiment(
            student
        )
    else:
        experiment = from_record(record)
        if version > 1:  # in version 1, a run without a model is linear whatever its target
            target = experiment.frame.column(experiment.selection.target)
            runs = zip(experiment.specs, record.get("runs") or [{}], strict=True)
            experiment = experiment.with_runs([for_text_target(spec, target, asked) for spec, asked in runs])
    with at("settings"):
        return replace(experiment.with_options(**record.get("settings", {})), name=name)


def _function(value: Any) -> Experiment:
    return of_function(text(value))


def _sample(value: Any) -> Sample:
    return Sample(**entries(value, SAMPLE_OPTIONS))


def _changed(display: Display, record: Mapping[str, Any], version: int) -> Display:
    if version <= 2:  # it took a count for these two, which no view can use
        usable = {"feature_pair": list, "adding_label": str}
        record = {
            name: value for name, value in record.items() if isinstance(value, usable.get(name, object))
        }
    if "views" in record:  # even if they are the default ones, which would give way to the model's own
        display = replace(display, network_declined=True)
    controls = (*BLOCKS, *(name for name, option in OPTIONS.items() if not option.internal))
    code_styles = one_of(dict.fromkeys((*STYLES, "all"), ""))
    return replace(
        display, **display_changes(record, controls=partial(names_among, controls), code_style=code_styles)
    )


def _without_answers(display: Display) -> Display:
    views = tuple(
        name for name in display.views if not (VIEWS[name].shows_ending or VIEWS[name].spoils_question)
    )
    panel = "" if display.panel in _TELLING_PANELS else display.panel
    return replace(display, views=views or Display.views[:1], panel=panel, hide_answers=True)


def with_features(experiment: Experiment, names: Any) -> Experiment:
    with at("features"):
        if names is not None:
            features = names_among(experiment.frame.names, names)
            experiment = experiment.with_selection(Selection(features, experiment.selection.target))
        select(experiment.frame, experiment.selection)  # refuses columns that cannot be fitted
    return experiment


def _step(
    record: _StepRecord, experiment: Experiment, display: Display, version: int, *, is_homework: bool
) -> Step:
    """Make a step's changes to the lesson's experiment and look.

    Migration comes last, because a change of the hypothesis or the features drops the start that it gives.
    """
    if not (record.ask or record.task or record.explain or is_homework):
        raise InputError(_("A step needs some text: ask, task or explain."))
    experiment = with_features(experiment, record.features)
    with at("settings"):
        experiment = experiment.with_options(**record.settings)
    if record.pinned is not None:
        with at("pinned"):
            experiment = replace(
                experiment, pinned=tuple(experiment.spec.changed(**run) for run in record.pinned)
            )
    with at("solution"):
        options = dict(record.solution or {})
        solution = with_features(experiment, options.pop("features", None))
        solution = solution.with_options(**read(RunOptions, options))
    with at("look"):
        display = _changed(display, record.look, version)
    with at("ask_look"):
        ask_display = _without_answers(display)
        if record.choices is not None or record.number is not None:  # one question at a time
            ask_display = replace(ask_display, graph_quiz=False)
        ask_display = _changed(ask_display, record.ask_look, version)
    conditions = dict(record.goal or {})
    written = conditions.pop("settings", {})
    wanted = read_options(written)
    if "start" in written:  # what “zeros” or “auto” means depends on the run and the version
        wanted["start"] = migrated(solution.with_options(start=written["start"]), version).spec.start
    experiment = migrated(experiment, version)
    step = Step(
        experiment,
        display,
        ask_display,
        record.at,
        record.ask,
        _question(record),
        record.task,
        None if record.goal is None else Goal(conditions, wanted, experiment.spec),
        None if record.solution is None else migrated(solution, version),
        record.explain,
        asks_for_loop=record.loop,
        is_homework=is_homework,
    )
    if not is_homework:
        with at("number"):
            _check_number(step)
    return replace(step, points=_points(step, record.points))


def _check_number(step: Step) -> None:
    """Refuse a number that the lesson neither gives nor can work out."""
    question = step.question
    if isinstance(question, RunQuestion):
        objective = objective_for(step.experiment.data_to_fit, step.experiment.spec)
        names = ("cost", "stable_below", *objective.names)
        if plain_name(question.of) not in map(plain_name, names):
            raise InputError(_("“of” must be one of {names}.").format(names=listing(names, 12)))
    elif isinstance(question, NumberQuestion) and question.answer is None:
        raise InputError(_("Only a handout leaves the number out."))


def _points(step: Step, given: float | None) -> float:
    has_answer = step.asks_for is not None
    if given and not (has_answer or step.goal):
        raise InputError(_("Points need something to hand in: an ask, a goal or a loop."))
    if isinstance(step.question, ChoiceQuestion):
        has_answer = step.question.answer is not None
    if given is None:
        return 1.0 if has_answer or step.goal else 0.0
    return given


def _question(record: _StepRecord) -> ChoiceQuestion | NumberQuestion | None:
    number = record.number
    if record.loop and (number is not None or record.choices is not None):
        raise InputError(_("A step that asks for a loop cannot also have choices or a number."))
    if number is not None:
        if record.choices is not None or record.answer is not None:
            raise InputError(_("Give either choices with an answer, or a number, not both."))
        if isinstance(number, _RunNumberRecord):
            amount, share = record.tolerance or (0.0, _USUAL_SHARE)
            return RunQuestion(None, amount, number.of, number.at, share)
        if isinstance(number, str):
            return NumberQuestion(None)
        amount, share = record.tolerance or (0.0, 0.0)
        return NumberQuestion(number, amount + share * abs(number))
    if record.tolerance is not None:
        raise InputError(_("A tolerance needs a number, the right answer, beside it."))
    choices = record.choices or ()
    with at("answer"):
        if record.answer is not None and record.answer > len(choices):
            message = _("The answer is a place in choices, counted from 1, and there are {count}.")
            raise InputError(message.format(count=len(choices)))
    return ChoiceQuestion(choices, None if record.answer is None else record.answer - 1) if choices else None
