"""The marks of one student. Every run is taken again, from the lesson and the student's settings."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from gdviz.core.errors import InputError, Progress
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _
from gdviz.core.settings.fields import OPTIONS
from gdviz.core.text import exact, short
from gdviz.homework.answers import Answer, Homework
from gdviz.lessons.goals import Goal
from gdviz.lessons.lesson import Step
from gdviz.lessons.questions import ChoiceQuestion, NumberQuestion, RunQuestion
from gdviz.loops import check_log
from gdviz.loops.checks.mistakes import MISTAKES
from gdviz.loops.checks.report import in_words
from gdviz.training.run import Run


@dataclass(frozen=True)
class Mark:
    """This is the mark for one thing that a step asks for: its answer, or the settings for its goal."""

    points: float | None  # None until the teacher has read the answer
    given: str = ""
    comment: str = ""  # for the student
    mistake: str = ""  # for the teacher, in words that all who made it share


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
        if (
            mark.mistake
            and homework.lesson.varies
            and step.solution
            and not step.goal.reached(run_of(step.solution))
        ):
            doubt = _("On the data of {student}, your own solution misses the goal too.")
            mark = replace(mark, mistake=doubt.format(student=homework.lesson.student))
        marks.append(mark)
    return marks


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
        return Mark(
            0.0, given, _("The answer: {answer}").format(answer=question.in_words(question.answer)), given
        )
    assert isinstance(question, NumberQuestion)
    known = question.for_run(run_of(experiment)) if isinstance(question, RunQuestion) else question
    if known.accepts(answer):
        return Mark(points, exact(answer))
    mistake = short(answer, 3)
    if (
        known is not question and known.answer
    ):  # each student has another number, but one mistake has one ratio
        mistake = _("{ratio} times the right number").format(ratio=short(answer / known.answer, 2))
    return Mark(
        0.0, exact(answer), _("The answer: {answer}").format(answer=short(known.answer or 0, 6)), mistake
    )


def _unanswered() -> Mark:
    return Mark(0.0, comment=_("No answer"), mistake=_("No answer"))


def _of_goal(goal: Goal, answer: Answer, points: float, run: Callable[[], Run]) -> Mark:
    if answer.settings is None:
        return _unanswered()
    shown = {name: value for name, value in answer.settings.items() if name in OPTIONS}
    given = "; ".join(
        [f"{_(OPTIONS[name].label)}: {OPTIONS[name].in_words(value)}" for name, value in shown.items()]
        + list(answer.settings.get("features", ()))
    )
    try:
        missed = [standing for standing in goal.standings(run()) if not standing.met]
    except InputError as error:
        return Mark(0.0, given, str(error), str(error))
    lines = [_("Wanted: {goal}. Your run: {now}.").format(goal=each.wanted, now=each.now) for each in missed]
    mistake = _("Missed: {goal}").format(goal=missed[0].wanted) if missed else ""
    return Mark(0.0 if missed else points, given, "\n".join(lines), mistake)


def _of_loop(experiment: Experiment, log: str, points: float, progress: Progress) -> Mark:
    """A loop is right if it takes this step's descent on this student's data, with its settings."""
    spec = experiment.spec
    check = check_log(experiment.data_to_fit, spec, log, progress)
    assumed = {name: value for name, value in check.assumed.items() if name != "printed"}
    has_known_start = spec.start != "random" and (spec.start is not None or spec.family.starts_at_zeros)
    if not has_known_start:
        assumed.pop("start", None)
    if check.matches and not assumed:
        return Mark(points)
    if check.outcome == "undecided" and (spec.batch_size or not has_known_start):
        return Mark(None, log)  # the student's own random numbers may be all that differs
    sentence = _("These are not the steps of this run on this data.")
    if check.matches:
        reason = _("They differ in this: {settings}").format(settings=in_words(assumed) or _("Start"))
        return Mark(0.0, comment=f"{sentence} {reason}", mistake=reason)
    if check.cause in MISTAKES and check.cause != "unknown":
        return Mark(0.0, comment=f"{sentence} {check.message}", mistake=_(MISTAKES[check.cause].name))
    return Mark(0.0, comment=sentence, mistake=sentence)
