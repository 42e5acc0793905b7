"""A teacher's controls beside the timeline: the prepared scenes, and the settings that Present shows."""

from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from gdviz.core.i18n import _
from gdviz.core.settings.fields import OPTIONS
from gdviz.state.app_state import AppState
from gdviz.state.edits import basic as edits
from gdviz.ui.widgets.basics import add_item, button, menu_button, on_change, row, show_if
from gdviz.ui.workspace import Workspace


class LectureControls(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._session = workspace.session
        self._settings = menu_button(_("Settings"), self._fill_settings)
        self._scenes = menu_button(_("Scenes"), self._fill_scenes)
        self._previous = button("◀", workspace.trigger("previous-scene"), "flat")
        self._next = button("▶", workspace.trigger("next-scene"), "flat")
        for arrow, name in ((self._previous, "previous-scene"), (self._next, "next-scene")):
            arrow.setAccessibleName(workspace.actions[name].text())
            arrow.setToolTip(workspace.actions[name].toolTip())
        self.setLayout(row(self._settings, self._previous, self._scenes, self._next, gap=0))

    def _fill_settings(self, menu: QMenu) -> None:
        spec = self._session.experiment.spec
        shown = self._session.state.display.controls or ()
        labels = {"data": _("Data"), "formulas": _("Formulas"), "runs": _("Runs")}
        for name, option in OPTIONS.items():
            is_in_top_bar = name == "learning_rate"
            if name in shown or (spec.uses(name) and not option.internal and not is_in_top_bar):
                labels[name] = _(option.label)
        if not spec.fits_data and "data" not in shown:
            del labels["data"]
        for name, text in labels.items():
            controls = tuple(sorted({*shown} ^ {name})) or None
            add_item(menu, text, partial(self._session.change_display, controls=controls), name in shown)

    def _fill_scenes(self, menu: QMenu) -> None:
        document = self._session.state.document
        menu.addAction(self._workspace.actions["keep-scene"])
        for index, scene in enumerate(document.scenes):
            name = scene.document.experiment.name or _("Untitled")
            show = partial(self._workspace.documents.switch, partial(edits.show_scene, index=index))
            add_item(menu, f"{index + 1}. {name}", show, index == document.scene_index)
        menu.addSeparator()
        current = [] if document.scene_index is None else [document.scene_index]
        every = range(len(document.scenes))
        for text, indices in ((_("Remove this scene"), current), (_("Remove all scenes"), every)):
            remove = partial(self._session.apply, partial(edits.remove_scenes, indices=indices))
            add_item(menu, text, remove).setEnabled(bool(indices))

    def refresh(self, state: AppState) -> None:
        show_if(self._settings, state.presenting and not state.place)  # a lesson chooses its own controls
        self._show_scenes(len(state.document.scenes), state.document.scene_index, state.presenting)

    @on_change
    def _show_scenes(self, count: int, index: int | None, presenting: bool) -> None:
        show_if(self, presenting or count)
        words = _("Scene {number} / {count}").format(number="–" if index is None else index + 1, count=count)
        self._scenes.setText((words if count else _("Scenes")) + " ▾")
        self._previous.setEnabled(index != 0)
        self._next.setEnabled(index != count - 1)
        for arrow in (self._previous, self._next):
            show_if(arrow, presenting and count)
