"""Places the controls, and shows those that matter for the run."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea, QWidget

from gdviz.core.display import BLOCKS
from gdviz.core.i18n import N_, _
from gdviz.core.spec import OPTIONS, RunSpec
from gdviz.engine.plan import Plan
from gdviz.explain import notation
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
_PRESENTED_WIDTH = 420
_PRESENTED_TEXT = "QLabel { font-size: 17px; } QPushButton QLabel { font-size: 15px; }"
_GROUPS = {  # the title, and what its fold holds
    "model": (N_("Model"), N_("Model, degree, penalty")),
    "descent": (N_("Descent"), N_("Batches, test split, schedule")),
}
_RULE = "rule"  # a fold for an optimizer's formulas and fine print, which would fill the sidebar
_FINE_PRINT = ("convention", "epsilon", "accumulator")


def _members(group: str) -> list[str]:
    return [name for name, option in OPTIONS.items() if option.group == group and not option.internal]


def _fold_of(name: str) -> str | None:
    if name in _FINE_PRINT:
        return _RULE
    return OPTIONS[name].group if OPTIONS[name].folded else None


def _visible(spec: RunSpec, asked: tuple[str, ...] | None, unfolded: frozenset[str]) -> set[str]:
    """A setting that is not at its default is never hidden by a fold."""
    if asked is None:
        default = RunSpec()
        in_sight = (
            name
            for name in OPTIONS
            if _fold_of(name) in (None, *unfolded) or getattr(spec, name) != getattr(default, name)
        )
        asked = (*BLOCKS, *in_sight)
        has_rule = _RULE in unfolded or not spec.rule.state
    else:
        has_rule = "optimizer" in asked
    return {name for name in asked if name in BLOCKS or spec.uses(name)} | ({_RULE} if has_rule else set())


class Sidebar(QScrollArea):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session = workspace.session
        self.controls = {name: control_for(workspace, name) for group in _GROUPS for name in _members(group)}
        self.lesson = LessonCard(workspace)
        self._presenting = workspace.session.state.presenting
        if self._presenting:
            self.lesson.setStyleSheet(_PRESENTED_TEXT)
        self.columns = Columns(workspace)
        self._runs = RunList(workspace)
        self._formulas = Formulas(workspace.theme)
        self._rule = Formulas(workspace.theme, 12)
        self._folds = {name: button("", partial(self._toggle, name), "link") for name in _GROUPS}
        self._rule_fold = button("", partial(self._toggle, _RULE), "link")
        self._fold_rows = {
            "model": holding(row(None, self._folds["model"])),
            "descent": holding(row(self._rule_fold, None, self._folds["descent"], gap=0)),
        }
        self._groups = {name: self._group(name) for name in _GROUPS}
        parts = (self.lesson, self.columns, *self._groups.values(), self._runs, None)
        self.setWidget(styled(holding(column(*parts, gap=14, margins=(14, 12, 12, 8))), "paper"))
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        styled(self, "side").setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def _group(self, group: str) -> QWidget:
        above = {"model": [self._formulas], "scale": [self._rule]}
        widgets = [part for name in _members(group) for part in (*above.get(name, ()), self.controls[name])]
        return holding(
            column(label(_(_GROUPS[group][0]), "heading"), *widgets, self._fold_rows[group], gap=5)
        )

    def _toggle(self, fold: str) -> None:
        self._session.change(unfolded=self._session.state.unfolded ^ {fold})

    def refresh(self, state: AppState) -> None:
        spec = state.experiment.spec
        results = state.results
        run = results.runs[0]
        self.lesson.refresh(state)
        self.columns.refresh(state)
        hidden = state.display.hide_answers
        self._runs.refresh(results, hidden)
        visible = _visible(spec, state.display.controls, state.unfolded)
        self._lay_out(visible, state.place is not None, state.display.controls is None, state.unfolded)
        show_if(self._rule_fold, spec.rule.state)
        features = len(results.data.features) if results.data else 1
        self._show_spec(spec, run.plan if run else None, visible, features, hidden)

    @on_change
    def _show_spec(
        self, spec: RunSpec, plan: Plan | None, visible: set[str], features: int, _hidden: bool
    ) -> None:
        for name in visible & self.controls.keys():
            self.controls[name].show_spec(spec, plan)
        self._formulas.set_formulas([notation.hypothesis(spec, features), notation.cost_formula(spec)])
        self._rule.set_formulas(
            notation.rule(spec) + notation.schedule(plan.schedule if plan else "constant")
        )

    @on_change
    def _lay_out(self, visible: set[str], in_lesson: bool, folding: bool, unfolded: frozenset[str]) -> None:
        self.setFixedWidth(_PRESENTED_WIDTH if self._presenting else _LESSON_WIDTH if in_lesson else _WIDTH)
        for name, control in self.controls.items():
            show_if(control, name in visible)
        self._rule_fold.setText(_("Its rule") + (" ▴" if _RULE in unfolded else " ▸"))
        for fold, link in self._folds.items():
            link.setText(_("Less") + " ▴" if fold in unfolded else _(_GROUPS[fold][1]) + " ▸")
            show_if(self._fold_rows[fold], folding)
        for widget, wanted in (
            (self.lesson, in_lesson),
            (self.columns, "data" in visible),
            (self._formulas, "formulas" in visible),
            (self._rule, _RULE in visible),
            (self._runs, "runs" in visible),
            (self._groups["model"], visible & {"formulas", *_members("model")}),
            (self._groups["descent"], visible & {*_members("descent")}),
        ):
            show_if(widget, wanted)
