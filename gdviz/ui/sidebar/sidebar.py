"""Places the controls, and shows those that matter for the run."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea, QWidget

from gdviz.analysis import formulas
from gdviz.core.i18n import _
from gdviz.core.optimizers import OPTIMIZERS
from gdviz.core.schedules import SCHEDULES
from gdviz.core.spec import RunSpec
from gdviz.state.scene import Scene
from gdviz.ui.sidebar.columns import Columns
from gdviz.ui.sidebar.controls import control_for
from gdviz.ui.sidebar.lesson import LessonCard
from gdviz.ui.sidebar.run_list import RunList
from gdviz.ui.widgets.basics import Watch, button, column, holding, label, row, show_if, styled
from gdviz.ui.widgets.typeset import Formulas
from gdviz.ui.workspace import Workspace

_WIDTH, _LESSON_WIDTH = 268, 330
_MODEL = ("cost", "delta", "bias")
_DESCENT = ("learning_rate", "start", "steps", "optimizer", "momentum", "scale")
_FOLDED = {
    "model": ("model", "degree", "l2"),
    "descent": ("batch_size", "epochs", "shuffle", "test_fraction", "split", "schedule", "seed"),
}
_MATTERS: dict[str, Callable[[RunSpec], object]] = {
    "delta": lambda spec: spec.cost == "huber",
    "momentum": lambda spec: OPTIMIZERS[spec.optimizer].uses_momentum,
    "shuffle": lambda spec: spec.batch_size,
    "split": lambda spec: spec.test_fraction,
}


class Sidebar(QScrollArea):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._watch, self._watch_layout = workspace, Watch(), Watch()
        names = (*_MODEL, *_DESCENT, *_FOLDED["model"], *_FOLDED["descent"])
        self.controls = {name: control_for(workspace, name) for name in names}
        self.lesson, self.columns, self._runs = LessonCard(workspace), Columns(workspace), RunList(workspace)
        self._formulas, self._rule = Formulas(workspace.theme), Formulas(workspace.theme, 12)
        self._folds = {name: button("", partial(self._toggle, name), "link") for name in _FOLDED}

        def group(title: str, *parts: QWidget | str) -> QWidget:
            widgets = [self.controls[part] if isinstance(part, str) else part for part in parts]
            return holding(column(label(title, "heading"), *widgets, gap=5))

        folds = {name: holding(row(None, link)) for name, link in self._folds.items()}
        self._fold_rows = folds
        self._model = group(
            _("Model"), self._formulas, "model", *_MODEL, *_FOLDED["model"][1:], folds["model"]
        )
        descent: list[QWidget | str] = [
            *_DESCENT[:-1],
            self._rule,
            _DESCENT[-1],
            *_FOLDED["descent"],
            folds["descent"],
        ]
        self._descent = group(_("Descent"), *descent)
        parts = (self.lesson, self.columns, self._model, self._descent, self._runs, None)
        self.setWidget(styled(holding(column(*parts, gap=14, margins=(14, 12, 12, 8))), "paper"))
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        styled(self, "side").setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def _toggle(self, fold: str) -> None:
        self._workspace.unfolded ^= {fold}
        self._workspace.session.notify()

    def refresh(self, scene: Scene) -> None:
        workspace = self._workspace
        spec, plan = workspace.session.experiment.spec, scene.run.plan if scene.has_run else None
        in_lesson = workspace.course.lesson is not None
        self.lesson.refresh()
        self.columns.refresh(scene)
        self._runs.refresh(scene)
        visible = self._visible(spec, scene.look.controls)
        if self._watch_layout.changed(visible, in_lesson, set(workspace.unfolded)):
            self._lay_out(visible, in_lesson, folding=scene.look.controls is None)
        if self._watch.changed(spec, plan, visible, workspace.session.notices.latest):
            for name in visible & self.controls.keys():
                self.controls[name].show_spec(spec, plan)
            features = len(scene.results.data.features) if scene.results.data else 1
            self._formulas.set_formulas([formulas.hypothesis(spec, features), formulas.cost_formula(spec)])
            decay = SCHEDULES[plan.schedule].formula if plan else ""
            self._rule.set_formulas([*formulas.rule(spec.optimizer), *[decay] * bool(decay)])

    def _visible(self, spec: RunSpec, asked: tuple[str, ...] | None) -> set[str]:
        """A setting that is not at its default is never hidden by a fold."""
        if asked is None:
            default, names = RunSpec(), {"data", "formulas", "runs", *_MODEL, *_DESCENT}
            for fold, folded in _FOLDED.items():
                names |= {
                    n
                    for n in folded
                    if fold in self._workspace.unfolded or getattr(spec, n) != getattr(default, n)
                }
        else:
            names = set(asked)
        return {name for name in names if name not in _MATTERS or _MATTERS[name](spec)}

    def _lay_out(self, visible: set[str], in_lesson: bool, folding: bool) -> None:
        self.setFixedWidth(_LESSON_WIDTH if in_lesson else _WIDTH)
        for name, control in self.controls.items():
            show_if(control, name in visible)
        titles = {"model": _("Model, degree, penalty"), "descent": _("Batches, test split, schedule")}
        for fold, link in self._folds.items():
            link.setText(_("Less") + " ▴" if fold in self._workspace.unfolded else titles[fold] + " ▸")
            show_if(self._fold_rows[fold], folding)
        for widget, wanted in (
            (self.lesson, in_lesson),
            (self.columns, "data" in visible),
            (self._formulas, "formulas" in visible),
            (self._rule, "optimizer" in visible),
            (self._runs, "runs" in visible),
            (self._model, visible & {"formulas", *_MODEL, *_FOLDED["model"]}),
            (self._descent, visible & {*_DESCENT, *_FOLDED["descent"]}),
        ):
            show_if(widget, wanted)
