"""All that one window holds, as one frozen value, and what follows from it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from gdviz.core.display import Display, Look, Zoom
from gdviz.core.errors import InputError
from gdviz.core.experiment import Experiment, first_points
from gdviz.core.settings.spec import NETWORK
from gdviz.diagnosis.verdict import Verdict
from gdviz.files.atomic import Fingerprint
from gdviz.files.experiment_file import LookWithScenes, Saved, is_experiment
from gdviz.homework.answers import Homework
from gdviz.lessons import Lesson, Step
from gdviz.lessons.offers import within_step
from gdviz.loops import Check
from gdviz.state.available_views import chosen_views, suited_views, wanted_sweeps
from gdviz.state.playback import Playback, resting_step
from gdviz.state.scene import SWEEPS, Results, Scene, Unit
from gdviz.tables import Table
from gdviz.training.auto import Choices
from gdviz.training.run import Run


@dataclass(frozen=True, eq=False)
class Origin:
    """One opening of a file, a sample or a lesson's step. Every edit of it shares this object."""

    table: Table | None = None
    source: Path | str | None = None  # the table's file, or the pasted text
    reading: Mapping[str, Any] = field(default_factory=dict)  # the options that the user gave for it
    watched: Results | None = None  # a learner's own loop, which no settings could repeat


@dataclass(frozen=True)
class Baseline:
    """What can be had again of an origin, from a file or from gdviz itself."""

    experiment: Experiment | None = None
    file: Fingerprint | None = None  # as it was when it was opened or saved
    data_only: bool = False  # trying settings is what a lesson is for, so they are no changes
    scenes: tuple["Snapshot", ...] = ()  # those that the file holds


@dataclass(frozen=True)
class LessonPlace:
    lesson: Lesson
    number: int
    phase: Literal["ask", "try", "explain"]
    before: "Snapshot"  # the work to go back to
    guess: float | None = None  # an index among the choices, or a typed number

    @property
    def step(self) -> Step:
        return self.lesson.steps[self.number]


@dataclass(frozen=True)
class Document:
    experiment: Experiment
    origin: Origin
    place: LessonPlace | None = None
    scenes: tuple["Snapshot", ...] = ()  # prepared for a lecture; they go along to the next document
    scene_index: int | None = None  # of the one that was last shown or kept


@dataclass(frozen=True)
class Snapshot:
    """A document as it was left, to come back to."""

    document: Document
    display: Display
    step: int | None
    zooms: Mapping[str, Zoom] = field(default_factory=dict)
    enlarged: str = ""

    @classmethod
    def of(cls, document: Document, step: int | None, look: Look) -> "Snapshot":
        return cls(document, look.display, step, look.zooms, look.enlarged)

    @property
    def saved(self) -> Saved:
        return Saved(self.document.experiment, self.step, look=Look(self.display, self.zooms, self.enlarged))


@dataclass(frozen=True)
class Dragging:
    before: Document
    held: tuple[Choices | None, ...]  # auto's choices for each run, which hold still


@dataclass(frozen=True, eq=False)
class AppState:
    document: Document
    baselines: Mapping[Origin, Baseline]  # beside undo and redo, since going back does not unsave a file
    results: Results
    undo: tuple[Snapshot, ...] = ()  # in both, the nearest is last
    redo: tuple[Snapshot, ...] = ()
    drag: Dragging | None = None
    released: Choices | None = None  # what the last drag held, until the next edit
    # By the task and the student. They are beside undo, since going back a step must not drop an answer.
    homeworks: Mapping[tuple[str, str], Homework] = field(default_factory=dict)

    # What is shown
    display: Display = field(default_factory=Display)
    zooms: Mapping[str, Zoom] = field(default_factory=dict)  # apart, as one must not redraw the other views
    playback: Playback = field(default_factory=Playback)
    language: str = ""
    presenting: bool = False
    adding_points: bool = False  # in a presentation, clicks add and remove points only while this is on
    enlarged: str = ""  # the view that has all the room
    narrow: bool = False  # there is room for two views only
    unfolded: frozenset[str] = frozenset()  # parts of the sidebar
    lit_row: int | None = None
    lit_unit: Unit | None = None
    pointed_view: str = ""  # the one under the pointer
    log: str = ""  # in the Check panel

    # What the workers have delivered, each with what it is of
    engine_ready: bool = False
    engine_failure: str = ""  # why TensorFlow did not load
    stopped: bool = False  # the user stopped the computing of these runs
    overdue: Results | None = None  # these were still shown a noticeable time after an edit
    judged: tuple[Run, str, Verdict] | None = None  # the string is the language
    sweeps: Mapping[str, tuple[object, Any]] = field(default_factory=dict)
    checked: tuple[Experiment, Check] | None = None

    @classmethod
    def first(cls) -> "AppState":
        experiment = first_points()
        origin = Origin()
        return cls(Document(experiment, origin), {origin: Baseline(experiment)}, Results(experiment))

    @property
    def experiment(self) -> Experiment:
        return self.document.experiment

    @property
    def origin(self) -> Origin:
        return self.document.origin

    @property
    def place(self) -> LessonPlace | None:
        return self.document.place

    @property
    def homework(self) -> Homework | None:
        """These are the answers so far, if the open lesson is a handout."""
        lesson = self.place and self.place.lesson
        return self.homeworks.get((lesson.task_id, lesson.student)) if lesson else None

    @property
    def run_is_withheld(self) -> bool:
        """A lesson's hidden run can be shown with F7, but not that of homework."""
        return bool(self.homework and self.display.open_question)

    @property
    def data_is_fixed(self) -> bool:
        return bool(self.homework or (self.place and not self.place.step.offers("data")))

    def with_homework(self, homework: Homework) -> "AppState":
        lesson = homework.lesson
        return replace(self, homeworks={**self.homeworks, (lesson.task_id, lesson.student): homework})

    @property
    def snapshot(self) -> Snapshot:
        return Snapshot(self.document, self.display, self.playback.saved_step, self.zooms, self.enlarged)

    @property
    def look(self) -> Look:
        """This much of what is shown is saved. A lesson's hiding of the answers is not."""
        display = replace(self.display, hide_answers=False) if self.place else self.display
        zooms = {name: zoom for name, zoom in self.zooms.items() if name in self.views}
        enlarged = self.enlarged if self.enlarged in self.views else ""
        if scenes := tuple(each.saved for each in self.document.scenes):
            return LookWithScenes(display, zooms, enlarged, scenes)
        return Look(display, zooms, enlarged)

    @property
    def baseline(self) -> Baseline:
        return self.baselines[self.origin]

    @property
    def path(self) -> Path | None:
        """Save writes to this file."""
        file = self.baseline.file
        return file.path if file and is_experiment(file.path) else None

    @property
    def modified(self) -> bool:
        return self.experiment_is_modified or self.document.scenes != self.baseline.scenes

    @property
    def experiment_is_modified(self) -> bool:
        kept = self.baseline.experiment
        if kept is not None and self.baseline.data_only:
            return self.experiment.frame is not kept.frame
        return self.experiment != kept

    @property
    def up_to_date(self) -> bool:
        return self.results.experiment == self.experiment

    @property
    def has_former_results(self) -> bool:
        """The results are still those of the document before this one, and must not be shown at all."""
        return not self.up_to_date and self.results.origin is not self.origin

    @property
    def has_old_results(self) -> bool:
        """The results must look out of date. After an edit they do so only once the new ones are overdue."""
        return self.has_former_results or (not self.up_to_date and self.overdue is self.results)

    @property
    def runs_are_slow(self) -> bool:
        """A network's run takes too long to keep up with a drag."""
        return self.experiment.spec.family is NETWORK

    @property
    def held(self) -> tuple[Choices | None, ...]:
        return self.drag.held if self.drag and self.drag.before is not self.document else ()

    @property
    def verdict(self) -> Verdict | None:
        """This is the verdict on the first run, or None until a worker has judged it."""
        is_current = self.judged and self.judged[:2] == (self.results.runs[0], self.language)
        if not (self.judged and is_current):
            return None
        run, _language, verdict = self.judged
        return within_step(verdict, self.place.step, run.plan.spec) if self.place else verdict

    @cached_property
    def views(self) -> tuple[str, ...]:
        return suited_views(self.display, self.results)

    @property
    def chosen_views(self) -> tuple[str, ...]:
        """A change of views starts from these. A function and a network each have their own."""
        return chosen_views(self.display, self.results.experiment.spec, self.results.picture)

    @property
    def visible_views(self) -> tuple[str, ...]:
        if self.enlarged in self.views:
            return (self.enlarged,)
        if self.narrow and self.display.panel == "compare" and "loss" in self.views[2:]:
            return (self.views[0], "loss")  # runs are compared in Loss
        return self.views[: 2 if self.narrow else 4]

    @cached_property
    def wanted_sweeps(self) -> dict[str, object]:
        """This maps each visible sweep to what it depends on. A hidden view asks for nothing."""
        return wanted_sweeps(self.visible_views, self.results, self.display) if self.engine_ready else {}

    def _sweep(self, name: str) -> Any:
        """During a drag the last one stays, or the view would be empty throughout."""
        key, sweep = self.sweeps.get(name, (None, None))
        wanted = self.wanted_sweeps.get(name)
        return sweep if wanted and (self.drag or key == wanted) else None

    @cached_property
    def scene(self) -> Scene:
        step = self.playback.saved_step
        if step is None:
            step = resting_step(self.results, self.display)
        step = min(step, self.results.last_step(self.display))
        check = self.checked[1] if self.checked and self.checked[0] == self.results.experiment else None
        pointing: dict[str, Any] = {
            "lit_row": self.lit_row,
            "lit_unit": self.lit_unit,
            "dragging": bool(self.drag),
        }
        sweeps = {name: self._sweep(name) for name in SWEEPS}
        return Scene(self._shown_results, step, self.display, check=check, **pointing, **sweeps)

    @property
    def _shown_results(self) -> Results:
        """A network's run takes a while, and the dragged point does not wait for it."""
        results = self.results
        shown = results.experiment
        is_moved = (self.drag or self.released) and shown.frame is not self.experiment.frame
        if not (is_moved and self.runs_are_slow and results.data and results.origin is self.origin):
            return results
        with suppress(InputError):
            data = self.experiment.data
            if (data.rows, data.features) == (results.data.rows, results.data.features):
                return replace(results, data=data)
        return results
