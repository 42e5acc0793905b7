"""The controls of a typed formula: its field, typeset as it is typed, and its start by name."""

import html
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QGridLayout, QLineEdit, QMenu, QPushButton, QWidget

from gdviz.core import limits
from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.settings.options import Option, number_where
from gdviz.core.settings.spec import RunSpec
from gdviz.core.text import exact, shortened
from gdviz.core.typed.formula import FormulaError, Typed, read_formula
from gdviz.engine.plan import Plan
from gdviz.explain.summary import start_in_data_units
from gdviz.formulas.printing import latex, latex_name
from gdviz.state.app_state import Document
from gdviz.state.edits.classes import lacks_classes
from gdviz.state.edits.formulas import named_start, set_formula, with_own_hypothesis
from gdviz.state.notices import without_flags
from gdviz.ui import menus
from gdviz.ui.sidebar.controls import Choice, Control
from gdviz.ui.widgets.basics import (
    Shrinking,
    add_item,
    button,
    column,
    empty,
    explain,
    label,
    menu_button,
    on_change,
    row,
    show_if,
    show_text,
)
from gdviz.ui.widgets.typeset import Formulas
from gdviz.ui.workspace import Workspace

_PAUSE = 400  # milliseconds without a key, after which the text is taken in
_AROUND = 14  # letters shown on each side of a mistake
_OWN = "own"
_NUMBER = Option(
    N_("Start"), "", number_where(lambda number: abs(number) <= limits.MAGNITUDE, N_("a number"))
)
_CURVES = {
    N_("Decay"): "a*exp(-k*x) + c",
    N_("Power"): "a*x^p",
    N_("Saturation"): "a*x/(k + x)",
    N_("S-curve"): "a/(1 + exp(-k*(x - m)))",
    N_("Bell"): "a*exp(-((x - m)/s)^2)",
}


def typeset(typed: Typed, option: str, features: int) -> str:
    left = "H(x)" if features == 1 else "H(X)"
    if option == "function":
        names = r",\,".join(map(latex_name, typed.names))
        left = f"f({names})" if len(typed.names) <= 4 else "f"
    return f"{left} = {latex(typed.formula)}"


def _pointed_at(text: str, index: int, colour: str) -> str:
    """Return rich text that marks the letter at this index. A mistake at the very end is a gap."""
    before = text[:index] if index <= _AROUND else "…" + text[index - _AROUND : index]
    after = shortened(text[index + 1 :], _AROUND + 1)
    wrong = html.escape(text[index : index + 1].strip() or "?")
    marked = f'<b style="background: {colour}; color: white">&nbsp;{wrong}&nbsp;</b>'
    return f'<span style="white-space: pre">{html.escape(before)}{marked}{html.escape(after)}</span>'


class FormulaField(Control):
    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__(workspace, name)
        self._workspace = workspace
        self._shown: object = None
        self._typed_into: Document | None = None  # what this stretch of typing has made
        self.field = explain(QLineEdit(), _(self._option.help))
        self.field.setAccessibleName(_(self._option.label))
        self.field.textEdited.connect(self._edited)
        self.field.editingFinished.connect(self._finish)
        self.field.returnPressed.connect(self._leave)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE)
        self._pause.timeout.connect(self._take_in)
        self.preview = Formulas(workspace.theme)
        self.pointer = label(wrap=True)
        self.pointer.setTextFormat(Qt.TextFormat.RichText)
        self.mistake = label("", "error", wrap=True)
        self._presets = menu_button(_("presets"), self._fill_presets, "link")
        self._presets.menu().triggered.connect(self._drop_typing)
        header = row(self._label, None, self._presets)
        if name == "function":
            data = button(_("use data"), workspace.trigger("new"), "link", _("Fit a model to points instead"))
            header = row(
                label(_("Function"), "heading"), None, self._presets, label("·", "small"), data, gap=2
            )
        self.setLayout(column(header, self.field, self.preview, self.pointer, self.mistake, gap=5))
        self._point_at(None)

    @property
    def _features(self) -> int:
        data = self._session.results.data
        return len(data.features) if data else 1

    def _fill_presets(self, menu: QMenu) -> None:
        if self.name == "function":
            menus.fill_presets(self._workspace, menu)
            return
        for title, text in _CURVES.items():
            add_item(
                menu, f"{_(title)}:  {text}", partial(menus.choose_formula, self._workspace, self.name, text)
            )

    def _drop_typing(self) -> None:
        """The preset may be the one in use, which gives no new state to show."""
        self._shown = None
        self.show_spec(self._session.experiment.spec, None)

    def _edited(self, text: str) -> None:
        self._pause.start()
        try:
            self._typeset(text)
        except FormulaError:
            return  # it may only be unfinished, so it is pointed at after the pause
        self._point_at(None)

    def _take_in(self) -> None:
        self._pause.stop()
        state = self._session.state
        if state.experiment.spec.fits_data == (self.name == "function"):
            return
        amending = state.document is self._typed_into
        edit = partial(set_formula, option=self.name, text=self.field.text(), amending=amending)
        try:
            edited = edit(state)
        except InputError as error:
            self._point_at(error)
            self._typeset(getattr(state.experiment.spec, self.name))
            return
        self._point_at(None)
        self._shown = getattr(edited.experiment.spec, self.name), state.origin
        self._session.apply(edit)
        has_step = edited.document is not (state.undo[-1].document if amending else state.document)
        self._typed_into = self._session.state.document if has_step else None

    def _finish(self) -> None:
        if self._pause.isActive():
            self._take_in()
        self._typed_into = None

    def _leave(self) -> None:
        self._finish()
        if not self.mistake.text():
            self.window().setFocus()

    def _point_at(self, error: InputError | None) -> None:
        index = error.place if isinstance(error, FormulaError) and self.field.text().strip() else None
        if index is not None:
            self.pointer.setText(_pointed_at(self.field.text(), index, self._workspace.theme.danger))
        show_text(self.mistake, without_flags(error or ""))
        show_if(self.pointer, index is not None)

    def show_spec(self, spec: RunSpec, plan: Plan | None) -> None:
        text = getattr(spec, self.name)
        show_if(self._presets, self._features == 1 and not spec.output.classifies)
        if self._shown != (wanted := (text, self._session.state.origin)):
            self._shown = wanted
            self._pause.stop()
            self._point_at(None)
            self.field.setText(read_formula(text).text if text else "")
            self.field.setCursorPosition(0)
        if not self._pause.isActive():
            self._typeset(text)

    def _typeset(self, text: str | None) -> None:
        self.preview.set_formulas(
            [] if text is None else [typeset(read_formula(text), self.name, self._features)]
        )


class ModelChoice(Choice):
    """The built-in models, or the user's own hypothesis."""

    def __init__(self, workspace: Workspace, name: str) -> None:
        super().__init__(workspace, name)
        self._draw_classes = workspace.trigger("classes")

    def _set(self, value: object) -> None:
        if value == _OWN:
            self._session.edit(with_own_hypothesis)
        elif self._session.experiment.spec.formula:
            self._session.set_options(model=value, hypothesis=None, learning_rate=None)
        else:
            self._session.set_options(model=value)
        experiment = self._session.experiment
        if value == experiment.spec.model == "softmax" and lacks_classes(experiment):
            message = _("Softmax takes each value of {name} as a class, but these look like measurements.")
            self._session.notices.say(
                message.format(name=experiment.selection.target), (_("Draw classes"), self._draw_classes)
            )
        self.show_spec(experiment.spec, None)

    def _offer(self, choices: dict[str, str], spec: RunSpec) -> tuple[dict[str, str], str]:
        return choices | {_OWN: _("Your own formula")}, _OWN if spec.formula else spec.model


class NamedStart(Control):
    """The start of a typed formula has a field for each parameter."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, "start")
        self.fields: dict[str, QLineEdit] = {}
        self._grid = QGridLayout()
        self._grid.setSpacing(4)
        explain(self._label, _("Where descent begins. You can also drag it in the views."))
        links = (
            button(_("random"), partial(self._set, "random"), "link"),
            label("·", "small"),
            button(_("reset"), partial(self._set, None), "link"),
        )
        self.setLayout(column(row(self._label, None, *links, gap=2), self._grid, gap=3))

    def _commit(self, name: str, field: QLineEdit) -> None:
        start = named_start(self._session.experiment)
        if field.isModified() and name in start:
            field.setModified(False)
            try:
                number = _NUMBER.read(field.text())
            except InputError as error:
                self._session.notices.refuse(error)
                number = start[name]
            if number != start[name]:
                self._set(tuple((start | {name: number}).values()))
            self._show(None)

    def show_spec(self, spec: RunSpec, plan: Plan | None) -> None:
        self._show(plan)

    def _show(self, plan: Plan | None) -> None:
        spec = self._session.experiment.spec
        if spec.has_auto_start and plan and plan.spec == spec:  # the plan's holds still during a drag
            start = dict(zip(plan.objective.names, start_in_data_units(plan).tolist(), strict=True))
        else:
            start = named_start(self._session.experiment)
        self._label.setText(_("Start: auto") if spec.has_auto_start else _("Start"))
        self._make_fields(tuple(start))
        for name, field in self.fields.items():
            if not field.isModified():
                field.setText(exact(start[name]))
                field.setCursorPosition(0)

    @on_change
    def _make_fields(self, names: tuple[str, ...]) -> None:
        empty(self._grid)
        self.fields = {name: QLineEdit() for name in names}
        last: QWidget = self.findChildren(QPushButton)[-1]
        for index, (name, field) in enumerate(self.fields.items()):
            field.setAccessibleName(_("Start of {name}").format(name=name))
            field.editingFinished.connect(partial(self._commit, name, field))
            field.returnPressed.connect(lambda: self.window().setFocus())
            words = Shrinking("muted", Qt.AlignmentFlag.AlignRight)
            words.set_text(name)
            words.setFixedWidth(min(max(map(self.fontMetrics().horizontalAdvance, names)) + 8, 56))
            self._grid.addLayout(row(words, field, gap=4), *divmod(index, 2))
            self.setTabOrder(last, field)
            last = field
