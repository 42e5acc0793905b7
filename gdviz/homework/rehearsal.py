"""A lesson tried out before it is given: every solution and every number, on many students' data."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from gdviz.core.errors import InputError, Progress
from gdviz.core.experiment import Experiment
from gdviz.core.i18n import _
from gdviz.homework.settings import check_size, settings_of, with_settings
from gdviz.lessons import Lesson, Step, variant
from gdviz.lessons.questions import NumberQuestion, RunQuestion
from gdviz.training.execute import complete
from gdviz.training.run import Run

VARIANTS = 40  # as many as a class has
_SHARED = 0.25  # if one student's number passes for this share of the class, copying it pays


@dataclass(frozen=True)
class Rehearsal:
    lines: list[str]
    has_faults: bool


def rehearse(lesson: Lesson, progress: Progress) -> Rehearsal:
    variants = [variant(lesson, str(number + 1)) for number in range(VARIANTS)] if lesson.varies else [lesson]
    faults: Counter[tuple[int, str]] = Counter()
    remarks: Counter[tuple[int, str]] = Counter()
    numbers: dict[int, list[NumberQuestion]] = defaultdict(list)
    done = 0

    @lru_cache(maxsize=4)
    def run_of(experiment: Experiment) -> Run:
        return complete(
            experiment.data_to_fit, experiment.spec, lambda _share: progress(done / len(variants))
        )

    for each in variants:
        for index, step in enumerate(each.steps):
            try:
                faults.update((index, fault) for fault in _misses(step, run_of))
                remarks.update((index, remark) for remark in _remarks(step, lesson, run_of))
                if isinstance(step.question, RunQuestion):
                    solved = step.solution if step.goal and step.solution else step.experiment
                    known = step.question.for_run(run_of(solved))
                    numbers[index].append(known)
            except InputError as error:
                faults[index, str(error)] += 1
        done += 1
    for index, questions in numbers.items():
        passed = max(sum(other.accepts(one.answer or 0) for other in questions) for one in questions)
        if lesson.varies and passed >= _SHARED * VARIANTS:
            remarks[index, _("One student's number is right for others too.")] = passed

    lines = []
    for (index, words), count in sorted([*faults.items(), *remarks.items()]):
        sign = "✗" if (index, words) in faults else "–"
        line = f"{sign} {_('step {number}').format(number=index + 1)}: {words}"
        if count < len(variants) or (lesson.varies and (index, words) in faults):
            line += " " + _("({count} of {all} variants)").format(count=count, all=len(variants))
        lines.append(line)
    summary = _("Every solution meets its goal, and every number can be worked out.")
    if faults:
        summary = _("Mend the steps that are marked ✗.")
    tried = _("Variants that were tried: {count}.").format(count=VARIANTS) if lesson.varies else ""
    return Rehearsal([*lines, f"{tried} {summary}".strip()], bool(faults))


def _misses(step: Step, run_of: Callable[[Experiment], Run]) -> Iterator[str]:
    run = run_of(step.solution or step.experiment)  # this raises if the settings give no run
    if step.goal and step.solution:
        for standing in step.goal.standings(run):
            if not standing.met:
                yield _("The solution misses its goal: {goal}").format(goal=standing.wanted)


def _remarks(step: Step, lesson: Lesson, run_of: Callable[[Experiment], Run]) -> Iterator[str]:
    """Name what is no fault in a lesson, but would spoil it as homework."""
    if lesson.varies and type(step.question) is NumberQuestion:
        yield _("The number is the same for every student, whatever their data.")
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
