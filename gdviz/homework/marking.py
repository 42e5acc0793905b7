"""The marks of one student. Every run is taken again, from the lesson and the student's settings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from gdviz.core.errors import InputError, Progress
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _
from gdviz.core.settings.fields import OPTIONS
from gdviz.core.settings.spec import RunSpec
from gdviz.core.text import exact, short
from gdviz.homework.answers import Answer, Homework
from gdviz.homework.settings import settings_of
from gdviz.lessons.goals import Goal
from gdviz.lessons.lesson import Step
from gdviz.lessons.questions import ChoiceQuestion, NumberQuestion, RunQuestion
from gdviz.loops import check_log
from gdviz.loops.checks.mistakes import MISTAKES
from gdviz.loops.checks.report import NO_LOOP_FITS, in_words
from gdviz.training.execute import complete
from gdviz.training.run import Run

_RUNS_KEPT = 8


@dataclass(frozen=True)
class Mark:
    """This is the mark for one thing that a step asks for: its answer, or the settings for its goal."""

    points: float | None  # None until the teacher has read the answer
    given: str = ""
    comment: str = ""  # for the student
    mistake: str = ""  # for the teacher, in words that all who made it share


def cached_runs(progress: Progress) -> Callable[[Experiment], Run]:
    """Return a function that runs an experiment. Steps share runs, and without `vary` so do students."""
    return lru_cache(_RUNS_KEPT)(lambda each: complete(each.data_to_fit, each.spec, progress))


def marks_for(
    homework: Homework, index: int, run_of: Callable[[Experiment], Run], progress: Progress
) -> list[Mark]:
    """Mark one step. If it has both a question and a goal, each carries half of its points."""
    step = homework.lesson.steps[index]
    answer = homework[index]
    experiment = homework.experiment(index)
    is_opinion = isinstance(step.question, ChoiceQuestion) and step.question.answer is None
    has_question = step.asks_for and not (is_opinion and step.goal)
    points = step.points / 2 if has_question and step.goal else step.points
    marks = []
    if has_question:
        try:
            marks.append(_of_answer(step, answer.answer, experiment, points, run_of, progress))
        except InputError as error:  # the lesson is at fault, or the student's own settings
            marks.append(Mark(0.0 if answer.settings else None, str(answer.answer), str(error), str(error)))
    if step.goal:
        mark = _of_goal(step.goal, answer, points, lambda: run_of(experiment))
        marks.append(_beside_the_solution(mark, homework.lesson.student, step, run_of))
    return marks


def _beside_the_solution(mark: Mark, student: str, step: Step, run_of: Callable[[Experiment], Run]) -> Mark:
    """Show the solution of a missed goal. If that misses on this student's data too, tell the teacher."""
    if not (mark.mistake and step.goal and step.solution):
        return mark
    if not step.goal.reached(run_of(step.solution)):
        doubt = _("On the data of {student}, your own solution misses the goal too.")
        return replace(mark, mistake=doubt.format(student=student))
    solution = _("A solution: {settings}").format(settings=_in_words(settings_of(step, step.solution)))
    return replace(mark, comment=f"{mark.comment}\n{solution}")


def _in_words(settings: Mapping[str, Any]) -> str:
    options = {name: value for name, value in settings.items() if name in OPTIONS}
    words = [f"{_(OPTIONS[name].label)} {OPTIONS[name].in_words(value)}" for name, value in options.items()]
    return "; ".join([*words, *settings.get("features", ())])


def _of_answer(
    step: Step,
    answer: float | str | None,
    experiment: Experiment,
    points: float,
    run_of: Callable[[Experiment], Run],
    progress: Progress,
) -> Mark:
    question = step.question
    if answer is None:
        return _unanswered()
    if isinstance(answer, str):
        return _of_loop(experiment, answer, points, progress) if step.asks_for_loop else Mark(None, answer)
    if isinstance(question, ChoiceQuestion):
        given = question.in_words(answer - 1)
        if question.answer is None or question.accepts(answer - 1):
            return Mark(points, given)
        return _wrong(given, question.in_words(question.answer), given)
    assert isinstance(question, NumberQuestion)
    known = question.for_run(run_of(experiment)) if isinstance(question, RunQuestion) else question
    if known.accepts(answer):
        return Mark(points, exact(answer))
    mistake = short(answer, 3)
    # Each student has another number, but those who make one mistake are off by one ratio.
    if known is not question and known.answer:
        mistake = _("{ratio} times the right number").format(ratio=short(answer / known.answer, 2))
    return _wrong(exact(answer), short(known.answer or 0, 6), mistake)


def _wrong(given: str, right: str, mistake: str) -> Mark:
    return Mark(0.0, given, _("The answer: {answer}").format(answer=right), mistake)


def _unanswered() -> Mark:
    return Mark(0.0, comment=_("No answer"), mistake=_("No answer"))


def _of_goal(goal: Goal, answer: Answer, points: float, run: Callable[[], Run]) -> Mark:
    if answer.settings is None:
        return _unanswered()
    given = _in_words(answer.settings)
    try:
        missed = [standing for standing in goal.standings(run()) if not standing.met]
    except InputError as error:
        return Mark(0.0, given, str(error), str(error))
    lines = [_("Wanted: {goal}. Your run: {now}.").format(goal=each.wanted, now=each.now) for each in missed]
    mistake = _("Missed: {goal}").format(goal=missed[0].wanted) if missed else ""
    return Mark(0.0 if missed else points, given, "\n".join(lines), mistake)


def _has_known_start(spec: RunSpec) -> bool:
    return spec.start != "random" and (spec.start is not None or spec.family.starts_at_zeros)


def leaves_loops_open(spec: RunSpec) -> bool:
    """Tell whether a right loop may differ from this run, by its own batches or its own start."""
    return bool(spec.batch_size) or not _has_known_start(spec)


def _of_loop(experiment: Experiment, log: str, points: float, progress: Progress) -> Mark:
    """A loop is right if it takes this step's descent on this student's data, with its settings."""
    spec = experiment.spec
    check = check_log(experiment.data_to_fit, spec, log, progress)
    assumed = {name: value for name, value in check.assumed.items() if name != "printed"}
    if not _has_known_start(spec):
        assumed.pop("start", None)
    if check.matches and not assumed:
        return Mark(points)
    if check.outcome == "undecided" and (leaves_loops_open(spec) or _(NO_LOOP_FITS) not in check.message):
        return Mark(None, f"{check.message}\n{log}")
    sentence = _("These are not the steps of this run on this data.")
    if check.matches:
        reason = _("They differ in this: {settings}").format(settings=in_words(assumed) or _("Start"))
        return Mark(0.0, comment=f"{sentence} {reason}", mistake=reason)
    if check.cause in MISTAKES and check.cause != "unknown":
        return Mark(0.0, comment=f"{sentence} {check.message}", mistake=_(MISTAKES[check.cause].name))
    return Mark(0.0, comment=sentence, mistake=sentence)
