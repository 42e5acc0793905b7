"""A control for each option of a run, made from its declaration."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QLayout, QLineEdit, QWidget

from gdviz.core.catalog.activations import INITIALIZERS
from gdviz.core.catalog.optimizers import SCHEDULES
from gdviz.core.catalog.outputs import costs_for
from gdviz.core.catalog.scaling import SCALINGS
from gdviz.core.i18n import _
from gdviz.core.settings.fields import OPTIONS
from gdviz.core.settings.options import SWITCH
from gdviz.core.settings.spec import RunSpec
from gdviz.core.text import exact, listing, rounded
from gdviz.engine.plan import Plan
from gdviz.training.sweeps import rate_range
from gdviz.ui.sliders import RateSlider
from gdviz.ui.widgets.basics import Shrinking, button, column, combo, explain, label, offer, row, styled
from gdviz.ui.workspace import Workspace

FIELD_WIDTH = 146
_ROW_WIDTH = 228  # for a label and its field, beside the sidebar's scroll bar
_LIST_PADDING = 28  # a drop-down list's border and arrow
_MOST_NUMBERS = 250  # that a field writes out
_MOST_LETTERS = 300_000  # a pasted start of the largest network fits


class Control(QWidget):
    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__()
        self.name = name
        self._option = OPTIONS[name]
        self._session = workspace.session
        self._label = explain(label(_(self._option.label), "muted"), _(self._option.help))

    def _set(self, value: object) -> None:
        self._session.set_options(**{self.name: value})
        # A refused or unchanged value gives no new state, but the control has already moved.
        scene = self._session.scene
        self.show_spec(self._session.experiment.spec, scene.run.plan if scene.has_run else None)

    def _place(self, field: QWidget) -> None:
        field.setFixedWidth(FIELD_WIDTH)
        field.setAccessibleName(_(self._option.label))
        self._label.setWordWrap(True)  # a long name must not push the field out of the sidebar
        self.setLayout(row(self._label, explain(field, _(self._option.help)), gap=2, grows=self._label))

    def show_spec(self, spec: RunSpec, plan: Plan | None) -> None:
        raise NotImplementedError


class Tick(Control):
    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__(workspace, name)
        self.field = explain(QCheckBox(_(self._option.label)), _(self._option.help))
        self.field.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.field.clicked.connect(self._set)
        self.setLayout(row(self.field))

    def show_spec(self, spec: RunSpec, plan: Plan | None) -> None:
        self.field.setChecked(getattr(spec, self.name))


class Choice(Control):
    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__(workspace, name)
        self.field = combo(name, self._set)
        self._place(self.field)

    def show_spec(self, spec: RunSpec, plan: Plan | None) -> None:
        choices = {value: _(text) for value, text in self._option.values.choices.items()}
        if self.name == "cost":
            choices = {value: choices[value] for value in costs_for(spec.model)}
        scales_target = spec.uses("activation") and not spec.output.classifies
        if self.name == "scale" and not scales_target and spec.scale != "standard-y":
            del choices["standard-y"]
        if self.name == "init":
            name = choices[spec.changed(init="auto").first_weights]
            choices["auto"] = _("Auto: {choice}").format(choice=name.partition("(")[0].strip())  # to fit
        elif plan is not None and getattr(spec, self.name) == "auto":
            chosen = (
                SCALINGS[plan.objective.scale] if self.name == "scale" else SCHEDULES[plan.schedule].label
            )
            choices["auto"] = _("Auto: {choice}").format(choice=_(chosen).lower())
            if chosen == SCALINGS["standard-y"]:  # its whole name is wider than the field
                choices["auto"] = _("Auto: std. x and y")
        offer(self.field, *self._offer(choices, spec))
        advance = self.field.fontMetrics().horizontalAdvance
        wanted = advance(self.field.currentText()) + _LIST_PADDING
        room = _ROW_WIDTH - max(map(advance, self._label.text().split()))  # the label can wrap
        self.field.setFixedWidth(max(FIELD_WIDTH, min(wanted, room)))

    def _offer(self, choices: dict[str, str], spec: RunSpec) -> tuple[dict[str, str], str]:
        """Return the choices to offer, and the current one."""
        return choices, getattr(spec, self.name)


class TextField(Control):
    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__(workspace, name)
        self.field = QLineEdit(maxLength=_MOST_LETTERS)
        self.field.setPlaceholderText(_(self._option.unset))
        self.field.editingFinished.connect(self._commit)
        self.field.returnPressed.connect(lambda: self.window().setFocus())
        self._arrange()

    def _arrange(self) -> None:
        self._place(self.field)

    def _commit(self) -> None:
        if self.field.isModified():
            self.field.setModified(False)
            self._set(self.field.text())

    def _show_text(self, spec: RunSpec) -> None:
        value = getattr(spec, self.name)
        if isinstance(value, tuple) and len(value) > _MOST_NUMBERS:
            text = _("{count} numbers").format(count=f"{len(value):,}")
        else:
            text = self._option.show(value)
        if not self.field.isModified() and text != self.field.text():
            self.field.setText(text)
            self.field.setCursorPosition(0)

    def show_spec(self, spec: RunSpec, plan: Plan | None) -> None:
        self._show_text(spec)
        if self.name == "start":
            self.field.setPlaceholderText(
                _(INITIALIZERS[spec.first_weights].label if spec.uses("init") else self._option.unset)
            )
        if self.name == "start" and plan is not None:
            names = listing(plan.objective.names)
            self._label.setText(_(self._option.label) + (f" {names}" if len(names) <= len("W, b") else ""))
        if self.name in spec.rule.constants:
            self.field.setPlaceholderText(exact(spec.rule.constants[self.name]))
        if self.name == "batch_size":
            auto = plan and plan.has_auto_batches and _("Auto: {choice}").format(choice=plan.batch_size)
            self.field.setPlaceholderText(auto or _(self._option.unset))
        if self.name in ("steps", "epochs"):
            other = spec.epochs if self.name == "steps" else spec.steps
            self.field.setPlaceholderText(_(self._option.unset) if other is None else "–")


class Rate(TextField):
    def __init__(self, workspace: Workspace, name: str) -> None:
        self._theme = workspace.theme
        self._span_of: object = None
        super().__init__(workspace, name)

    def _arrange(self) -> None:
        self._auto = button(
            _("auto"), lambda: self._set(None), "option", _("Let gdviz choose a rate that works.")
        )
        self._auto.setCheckable(True)
        self.slider = RateSlider(_(self._option.label), self._theme, lambda rate: self._set(rounded(rate)))
        self.slider.sliderPressed.connect(self._session.begin_drag)
        self.slider.sliderReleased.connect(self._session.end_drag)
        self._limit = Shrinking("danger", Qt.AlignmentFlag.AlignRight)
        self.field.setFixedWidth(92)
        self.field.setAccessibleName(_(self._option.label))
        self.setLayout(self._layout())

    def _layout(self) -> QLayout:
        return column(row(self._label, None, self._auto, self.field, gap=3), self.slider, self._limit, gap=2)

    def show_spec(self, spec: RunSpec, plan: Plan | None) -> None:
        self._show_text(spec)
        self._auto.setChecked(spec.learning_rate is None)
        self.slider.setEnabled(plan is not None)
        if plan is None:
            self.field.setPlaceholderText(_(self._option.unset))
            self._limit.set_text("")
            return
        limit = plan.limit
        self.field.setPlaceholderText(exact(plan.rate))
        about: object = (plan.objective, plan.spec.optimizer, limit)
        if self._session.state.runs_are_slow:  # finding it again for each moved point would stall a drag
            shape = (plan.spec.hidden, plan.spec.activation, plan.spec.cost, plan.objective.scale)
            about = (self._session.state.origin, shape, plan.spec.optimizer)
        if about != self._span_of:  # a new rate must not move the scale that it was picked on
            self._span_of = about
            self._span = rate_range(plan)
        hidden = self._session.state.display.hide_answers
        if hidden:
            limit = None
        rate = spec.learning_rate or plan.rate
        self.slider.show_rate(rate, self._span, limit.rate if limit else None, bool(limit and limit.sharp))
        if limit is None:
            styled(self._limit, "small").set_text("" if hidden else _("no known limit"))
        else:
            words = _("stable below {rate}") if limit.sharp else _("safe below {rate}")
            styled(self._limit, "danger" if limit.sharp and rate >= limit.rate else "small")
            self._limit.set_text(words.format(rate=limit.below()))


class WideRate(Rate):
    """This has the rate's controls on one line, for a presentation."""

    def _layout(self) -> QLayout:
        self.field.setFixedWidth(120)
        self._limit.setFixedWidth(230)
        return row(self._label, self._auto, self.field, self.slider, self._limit, gap=8, grows=self.slider)


def control_for(workspace: Workspace, name: str) -> Control:
    values = OPTIONS[name].values
    if name == "learning_rate":
        return Rate(workspace, name)
    return (Tick if values is SWITCH else Choice if values.choices else TextField)(workspace, name)
