"""A lesson tried out before it is given: every solution and every number, on many students' data."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from gdviz.core.errors import InputError, Progress
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _
from gdviz.core.text import listing
from gdviz.homework.marking import cached_runs, leaves_loops_open
from gdviz.homework.settings import check_size, settings_of, with_settings
from gdviz.lessons import Lesson, Step, variant
from gdviz.lessons.goals import Standing
from gdviz.lessons.questions import NumberQuestion, RunQuestion
from gdviz.training.run import Run

VARIANTS = 40  # as many as a class has
_SHARED = 0.25  # if one student's number passes for this share of the class, copying it pays


@dataclass(frozen=True)
class Rehearsal:
    lines: list[str]
    has_faults: bool


def rehearse(lesson: Lesson, progress: Progress) -> Rehearsal:
    variants = [variant(lesson, str(number + 1)) for number in range(VARIANTS)] if lesson.varies else [lesson]
    # By the step and the words. A fault has what the run came to, in each variant that has it.
    faults: dict[tuple[int, str], list[str]] = defaultdict(list)
    remarks: Counter[tuple[int, str]] = Counter()
    numbers: dict[int, list[NumberQuestion]] = defaultdict(list)
    done = 0

    def report(_share: float) -> None:
        progress(done / len(variants))

    run_of = cached_runs(report)
    for each in variants:
        for index, step in enumerate(each.steps):
            try:
                for standing in _misses(step, run_of):
                    words = _("The solution misses its goal: {goal}").format(goal=standing.wanted)
                    faults[index, words].append(standing.now)
                remarks.update((index, remark) for remark in _remarks(step, each, run_of))
                if isinstance(step.question, RunQuestion):
                    solved = step.solution if step.goal and step.solution else step.experiment
                    known = step.question.for_run(run_of(solved))
                    numbers[index].append(known)
            except InputError as error:
                faults[index, str(error)].append("")
        done += 1
    for index, questions in numbers.items():
        passed = max(sum(other.accepts(one.answer or 0) for other in questions) for one in questions)
        if lesson.varies and passed >= _SHARED * VARIANTS:
            remarks[index, _("One student's number is right for others too.")] = passed

    lines = []
    for index, words in sorted([*faults, *remarks]):
        reached = faults.get((index, words), [])
        count = len(reached) or remarks[index, words]
        line = f"{'✗' if reached else '–'} {_('step {number}').format(number=index + 1)}: {words}"
        if lesson.varies and (reached or count < VARIANTS):
            line += " " + _("({count} of {all} variants)").format(count=count, all=VARIANTS)
        lines.append(line)
        if any(reached):
            lines.append("  " + _("It comes to: {values}").format(values=listing(dict.fromkeys(reached))))
    summary = _("Every solution meets its goal, and every number can be worked out.")
    if faults:
        summary = _("Mend the steps that are marked ✗.")
    tried = _("Variants that were tried: {count}.").format(count=VARIANTS) if lesson.varies else ""
    return Rehearsal([*lines, f"{tried} {summary}".strip()], bool(faults))


def _misses(step: Step, run_of: Callable[[Experiment], Run]) -> list[Standing]:
    run = run_of(step.solution or step.experiment)  # this raises if the settings give no run
    return [each for each in step.goal.standings(run) if not each.met] if step.goal and step.solution else []


def _leaks(step: Step, lesson: Lesson) -> Iterator[str]:
    """Name where a student could read off the number that this step hides."""
    question = step.question
    if not (isinstance(question, RunQuestion) and step.hides_the_run):
        return
    is_in_sight = step.cursor is None or (question.at is not None and question.at <= step.cursor)
    if is_in_sight and question.of != "stable_below":
        yield _("The window shows this number.")
    for number, other in enumerate(lesson.steps, 1):
        if not other.hides_the_run and other.experiment.frame is step.experiment.frame:
            remark = _("Step {number} shows a run on the same data. Give it an experiment of its own.")
            yield remark.format(number=number)


def _remarks(step: Step, lesson: Lesson, run_of: Callable[[Experiment], Run]) -> Iterator[str]:
    """Name what is no fault in a lesson, but would spoil it as homework."""
    yield from _leaks(step, lesson)
    if lesson.varies and type(step.question) is NumberQuestion:
        yield _("The number is the same for every student, whatever their data.")
    if step.asks_for_loop and leaves_loops_open(step.experiment.spec):
        yield _("With batches or a start that is not given, you will have to mark the loops that differ.")
    if step.goal is None:
        return
    if step.goal.reached(run_of(step.experiment)):
        yield _("The goal is met as the step starts.")
    if step.solution is None:
        yield _("The goal has no solution to try.")
        return
    try:
        handed_in = with_settings(step, settings_of(step, step.solution))
        check_size(step, handed_in)
    except InputError as error:
        yield _("The solution could not be handed in. {reason}").format(reason=error)
        return
    if step.goal.reached(run_of(step.solution)) and not step.goal.reached(run_of(handed_in)):
        yield _("The solution needs a setting that “controls” leaves out.")
