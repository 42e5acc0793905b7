"""Places the controls, and shows those that matter for the run."""

from functools import lru_cache, partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QScrollArea, QWidget

from gdviz.core.display import BLOCKS
from gdviz.core.i18n import N_, _
from gdviz.core.samples import sample_for
from gdviz.core.settings.fields import OPTIONS
from gdviz.core.settings.spec import ONE_UNIT, RunSpec
from gdviz.engine.plan import Plan
from gdviz.explain import notation
from gdviz.formulas.printing import latex_name
from gdviz.state.app_state import AppState
from gdviz.ui.sidebar.blocks import Columns, RunList
from gdviz.ui.sidebar.controls import Control, control_for
from gdviz.ui.sidebar.formula import FormulaField, ModelChoice, NamedStart, typeset
from gdviz.ui.sidebar.homework import HomeworkCard
from gdviz.ui.sidebar.lesson import LessonCard
from gdviz.ui.widgets.basics import button, column, holding, label, on_change, row, show_if, styled
from gdviz.ui.widgets.typeset import Formulas
from gdviz.ui.workspace import Workspace

_WIDTH = 268
_LESSON_WIDTH = 330
_PRESENTED_WIDTH = 420
_PRESENTED_TEXT = "QLabel { font-size: 17px; } QPushButton QLabel { font-size: 15px; }"
_GROUPS = {"model": N_("Model"), "descent": N_("Descent")}
_RULE = "rule"  # a fold for an optimizer's formulas and fine print, which would fill the sidebar
_NAMED_START = "named start"
_OWN_CONTROLS = {"hypothesis": FormulaField, "model": ModelChoice}
_FINE_PRINT = ("convention", "epsilon", "accumulator")


def _members(group: str) -> list[str]:
    return [name for name, option in OPTIONS.items() if option.group == group and not option.internal]


def _control(workspace: Workspace, name: str) -> Control:
    return _OWN_CONTROLS.get(name, control_for)(workspace, name)


def _fold_of(name: str) -> str | None:
    if name == "hypothesis":
        return name  # no link opens this fold: the Model control writes the first hypothesis
    if name in _FINE_PRINT:
        return _RULE
    return OPTIONS[name].group if OPTIONS[name].folded else None


@lru_cache(maxsize=1)  # it is asked at each frame of Play
def _visible(spec: RunSpec, asked: tuple[str, ...] | None, unfolded: frozenset[str]) -> set[str]:
    """Name the blocks and controls to show. A fold never hides a setting that is not at its default."""
    if asked is None:
        default = RunSpec()
        in_sight = [
            name
            for name in OPTIONS
            if _fold_of(name) in (None, *unfolded) or getattr(spec, name) != getattr(default, name)
        ]
        asked = (*BLOCKS, *in_sight)
        has_rule = _RULE in unfolded or not spec.rule.state
    else:
        has_rule = "optimizer" in asked
    visible = {name for name in asked if name in BLOCKS or spec.uses(name)} | ({_RULE} if has_rule else set())
    visible.discard("function" if spec.fits_data else "data")
    if "function" in visible:
        visible.discard("formulas")
    if "start" in visible and spec.formula:
        visible ^= {"start", _NAMED_START}
    return visible


def _model_formulas(spec: RunSpec, features: int, visible: set[str]) -> list[str]:
    option = spec.family.formula_option
    if spec.formula:  # its own field typesets it, where that is shown
        lines = [] if option in visible else [typeset(spec.formula, option, features)]
    else:
        lines = (
            [notation.hypothesis(spec, features)]
            if spec.family is ONE_UNIT
            else notation.layers(spec, features, brief=True)
        )
    return [*lines, notation.cost_formula(spec)] if spec.uses("cost") else lines


def _rule_formulas(spec: RunSpec, plan: Plan | None) -> list[str]:
    """Write the optimizer's rule for W or, under a typed formula, for its first parameter."""
    if not (plan and plan.spec.formula):
        return notation.rule(spec)
    height = notation.COST if spec.uses("cost") else "f"
    name = latex_name(plan.objective.names[0])
    return [line.replace(notation.COST, height).replace("W", name) for line in notation.rule(spec)]


def _open_sample(workspace: Workspace) -> None:
    workspace.documents.open_example(sample_for(workspace.session.experiment.spec))


class Sidebar(QScrollArea):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session = workspace.session
        self._function = FormulaField(workspace, "function")
        self.controls = {name: _control(workspace, name) for group in _GROUPS for name in _members(group)}
        self.controls["function"] = self._function
        self.named_start = NamedStart(workspace)
        self.lesson = LessonCard(workspace)
        self.homework = HomeworkCard(workspace)
        self._presenting = workspace.session.state.presenting
        if self._presenting:
            self.lesson.setStyleSheet(_PRESENTED_TEXT)
        self.columns = Columns(workspace)
        self._runs = RunList(workspace)
        self._formulas = Formulas(workspace.theme)
        self._rule = Formulas(workspace.theme, 12)
        self._folds = {name: button("", partial(self._toggle, name), "link") for name in (*_GROUPS, _RULE)}
        self._fold_rows = {
            "model": holding(row(None, self._folds["model"])),
            "descent": holding(row(self._folds[_RULE], None, self._folds["descent"], gap=0)),
        }
        self._groups = {name: self._group(name) for name in _GROUPS}
        self._sample = button(
            _("Use sample data for this model"), partial(_open_sample, workspace), "primary"
        )
        self._undo = button(_("Undo the last change"), workspace.trigger("undo"))
        self._ways_on = holding(column(self._sample, self._undo))  # for when nothing can run
        data = (self.columns, self._function, self._ways_on)
        parts = (self.lesson, self.homework, *data, *self._groups.values(), self._runs, None)
        self.setWidget(styled(holding(column(*parts, gap=14, margins=(14, 12, 12, 8))), "paper"))
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        styled(self, "side").setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def _group(self, group: str) -> QWidget:
        above: dict[str, list[QWidget]] = {
            "model": [self._formulas],
            "scale": [self._rule],
            "start": [self.named_start],
        }
        widgets = [part for name in _members(group) for part in (*above.get(name, ()), self.controls[name])]
        return holding(column(label(_(_GROUPS[group]), "heading"), *widgets, self._fold_rows[group], gap=5))

    def focus_function(self) -> None:
        self._function.field.setFocus()
        self._function.field.selectAll()

    def _toggle(self, fold: str) -> None:
        self._session.change(unfolded=self._session.state.unfolded ^ {fold})

    def refresh(self, state: AppState) -> None:
        spec = state.experiment.spec
        results = state.results
        run = results.runs[0]
        for card, is_open in ((self.lesson, not state.homework), (self.homework, state.homework)):
            show_if(card, state.place and is_open)
            if state.place and is_open:
                card.refresh(state, state.place)
        self.columns.refresh(state)
        show_if(self._ways_on, results.refusals[0])
        show_if(self._sample, not (spec.formula or state.place))
        show_if(self._undo, state.undo)
        hidden = state.display.hide_answers
        self._runs.refresh(results, hidden)
        visible = _visible(spec, state.display.controls, state.unfolded)
        self._lay_out(visible, state.place is not None, state.display.controls is None)
        is_fixed = bool(state.place and state.place.step.is_fixed)
        for widget in (self.columns, *self._groups.values()):
            widget.setDisabled(is_fixed)
        features = len(results.data.features) if results.data else 1
        self._show_spec(spec, run.plan if run else None, visible, features, hidden)
        self._name_folds(spec, state.unfolded)

    @on_change
    def _show_spec(
        self, spec: RunSpec, plan: Plan | None, visible: set[str], features: int, _hidden: bool
    ) -> None:
        for name in visible & self.controls.keys():
            self.controls[name].show_spec(spec, plan)
        if _NAMED_START in visible:
            self.named_start.show_spec(spec, plan)
        self._formulas.set_formulas(_model_formulas(spec, features, visible))
        self._rule.set_formulas(
            _rule_formulas(spec, plan) + notation.schedule(plan.schedule if plan else "constant")
        )

    @on_change
    def _name_folds(self, spec: RunSpec, unfolded: frozenset[str]) -> None:
        held = {
            "model": _("Degree, penalty") if spec.uses("degree") else _("Penalty"),
            "descent": _("Batches, validation, test") if spec.uses("batch_size") else _("Schedule, seed"),
        }
        for fold, contents in held.items():
            self._folds[fold].setText(_("Less") + " ▴" if fold in unfolded else contents + " ▸")
        self._folds[_RULE].setText(_("Its rule") + (" ▴" if _RULE in unfolded else " ▸"))
        show_if(self._folds[_RULE], spec.rule.state)

    @on_change
    def _lay_out(self, visible: set[str], in_lesson: bool, folding: bool) -> None:
        lesson_width = _PRESENTED_WIDTH if self._presenting else _LESSON_WIDTH
        self.setFixedWidth(lesson_width if in_lesson else _WIDTH)
        for name, control in self.controls.items():
            show_if(control, name in visible)
        for fold_row in self._fold_rows.values():
            show_if(fold_row, folding)
        for widget, wanted in (
            (self.columns, "data" in visible),
            (self.named_start, _NAMED_START in visible),
            (self._formulas, "formulas" in visible),
            (self._rule, _RULE in visible),
            (self._runs, "runs" in visible),
            (self._groups["model"], visible & {"formulas", *_members("model")}),
            (self._groups["descent"], visible & {_NAMED_START, *_members("descent")}),
        ):
            show_if(widget, wanted)
