"""Places the controls, and shows those that matter for the run."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea, QWidget

from gdviz.analysis import formulas
from gdviz.analysis.plan import Plan
from gdviz.core.i18n import _
from gdviz.core.optimizers import OPTIMIZERS
from gdviz.core.schedules import SCHEDULES
from gdviz.core.spec import RunSpec
from gdviz.state.app_state import AppState
from gdviz.ui.sidebar.columns import Columns
from gdviz.ui.sidebar.controls import control_for
from gdviz.ui.sidebar.lesson import LessonCard
from gdviz.ui.sidebar.run_list import RunList
from gdviz.ui.widgets.basics import button, column, holding, label, on_change, row, show_if, styled
from gdviz.ui.widgets.typeset import Formulas
from gdviz.ui.workspace import Workspace

_WIDTH = 268
_LESSON_WIDTH = 330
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


def _visible(spec: RunSpec, asked: tuple[str, ...] | None, unfolded: frozenset[str]) -> set[str]:
    """A setting that is not at its default is never hidden by a fold."""
    if asked is None:
        default = RunSpec()
        names = {"data", "formulas", "runs", *_MODEL, *_DESCENT}
        for fold, folded in _FOLDED.items():
            names |= {n for n in folded if fold in unfolded or getattr(spec, n) != getattr(default, n)}
    else:
        names = set(asked)
    return {name for name in names if name not in _MATTERS or _MATTERS[name](spec)}


class Sidebar(QScrollArea):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session = workspace.session
        names = (*_MODEL, *_DESCENT, *_FOLDED["model"], *_FOLDED["descent"])
        self.controls = {name: control_for(workspace, name) for name in names}
        self.lesson = LessonCard(workspace)
        self.columns = Columns(workspace)
        self._runs = RunList(workspace)
        self._formulas = Formulas(workspace.theme)
        self._rule = Formulas(workspace.theme, 12)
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
        self._session.change(unfolded=self._session.state.unfolded ^ {fold})

    def refresh(self, state: AppState) -> None:
        spec = state.experiment.spec
        results = state.results
        run = results.runs[0]
        self.lesson.refresh(state)
        self.columns.refresh(state)
        self._runs.refresh(results)
        visible = _visible(spec, state.display.controls, state.unfolded)
        self._lay_out(visible, state.place is not None, state.display.controls is None, state.unfolded)
        self._show_spec(
            spec, run.plan if run else None, visible, len(results.data.features) if results.data else 1
        )

    @on_change
    def _show_spec(self, spec: RunSpec, plan: Plan | None, visible: set[str], features: int) -> None:
        for name in visible & self.controls.keys():
            self.controls[name].show_spec(spec, plan)
        self._formulas.set_formulas([formulas.hypothesis(spec, features), formulas.cost_formula(spec)])
        decay = SCHEDULES[plan.schedule].formula if plan else ""
        self._rule.set_formulas([*formulas.rule(spec.optimizer), *filter(None, [decay])])

    @on_change
    def _lay_out(self, visible: set[str], in_lesson: bool, folding: bool, unfolded: frozenset[str]) -> None:
        self.setFixedWidth(_LESSON_WIDTH if in_lesson else _WIDTH)
        for name, control in self.controls.items():
            show_if(control, name in visible)
        titles = {"model": _("Model, degree, penalty"), "descent": _("Batches, test split, schedule")}
        for fold, link in self._folds.items():
            link.setText(_("Less") + " ▴" if fold in unfolded else titles[fold] + " ▸")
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
