"""What the menus of the top bar hold."""

from functools import partial

from PySide6.QtWidgets import QMenu

from gdviz.core.i18n import LANGUAGES, _
from gdviz.core.typed.formula import PRESETS
from gdviz.lessons import course
from gdviz.sources import Request
from gdviz.state.available_views import offered_panels
from gdviz.state.edits.formulas import set_formula
from gdviz.state.edits.layers import choose_views
from gdviz.ui.dialogs import basic as dialogs
from gdviz.ui.dialogs.gallery import Gallery
from gdviz.ui.theme import THEME_NAMES
from gdviz.ui.view_menu import fill_views
from gdviz.ui.widgets.basics import add_item
from gdviz.ui.workspace import Workspace


def _add(workspace: Workspace, menu: QMenu, *names: str) -> None:
    """An empty name is a separator."""
    for name in names:
        menu.addAction(workspace.actions[name]) if name else menu.addSeparator()


def choose_formula(workspace: Workspace, option: str, text: str) -> None:
    session = workspace.session
    if session.apply(partial(set_formula, option=option, text=text)):
        session.go_to(0)


def fill_presets(workspace: Workspace, menu: QMenu) -> None:
    spec = workspace.session.experiment.spec
    for name, preset in PRESETS.items():
        choose = partial(choose_formula, workspace, "function", name)
        add_item(menu, _(preset.label), choose, spec.function == name).setToolTip(preset.text)


def fill_file(workspace: Workspace, menu: QMenu) -> None:
    documents = workspace.documents
    add_item(menu, _("New…"), lambda: Gallery(workspace, menu.parentWidget()).open())
    _add(workspace, menu, "open", "paste")
    recent = menu.addMenu(_("Recent files"))
    for path in workspace.preferences.recent:
        add_item(recent, path.name, partial(documents.open, Request(str(path))))
    recent.setEnabled(not recent.isEmpty())
    earlier = menu.addMenu(_("Earlier work"))
    orphans = documents.earlier_work()
    for orphan in orphans:
        text = f"{orphan.saved_at:%Y-%m-%d %H:%M}  {orphan.name or _('Untitled')}"
        add_item(earlier, text, partial(documents.bring_back, orphan))
    earlier.setEnabled(not earlier.isEmpty())
    earlier.addSeparator()
    question = _("Delete all earlier work that was never saved? This cannot be undone.")
    confirm = partial(
        dialogs.confirm, menu.parentWidget(), question, _("Delete"), partial(documents.discard, orphans)
    )
    add_item(earlier, _("Delete it all…"), confirm)
    _add(workspace, menu, "", "save", "save-as", "", "quit")


def fill_lessons(workspace: Workspace, menu: QMenu) -> None:
    place = workspace.session.state.place
    finished = workspace.preferences.finished_lessons
    for number, lesson in enumerate(course().values(), 1):
        title = f"{number}. {lesson.title}"
        add_item(
            menu,
            _("{lesson} (finished)").format(lesson=title) if lesson.name in finished else title,
            partial(workspace.documents.open_lesson, lesson),
            place is not None and place.lesson is lesson,
        )
    menu.addSeparator()
    _add(workspace, menu, "hand-out", "mark")


def fill_export(workspace: Workspace, menu: QMenu) -> None:
    _add(workspace, menu, "picture", "copy", "", "history", "script", "lesson")


def _toggle_view(workspace: Workspace, name: str) -> None:
    """Four fit, so a fifth takes the last one's place."""
    views = workspace.session.state.chosen_views
    others = tuple(view for view in views if view != name)
    workspace.session.apply(
        partial(choose_views, views=(others or views) if name in views else (*views[:3], name))
    )


def _prefer(workspace: Workspace, key: str, value: str) -> None:
    workspace.preferences.set(key, value)
    workspace.rebuild()


def fill_view(workspace: Workspace, menu: QMenu) -> None:
    state = workspace.session.state
    views = menu.addMenu(_("Views"))
    fill_views(views, state.experiment.spec, partial(_toggle_view, workspace), state.chosen_views)
    answers = workspace.actions["answers"]
    answers.setCheckable(True)
    answers.setChecked(state.display.hide_answers)
    panels = (f"panel-{name}" for name in offered_panels(state.experiment.spec))
    _add(workspace, menu, "enlarge", "present", "keep-scene", "answers", "", *panels, "")
    themes = {name: _(text) for name, text in THEME_NAMES.items()}
    # In both languages, so that it can be found from either.
    for key, title, choices in (
        ("theme", _("Theme"), themes),
        ("language", "Language · 언어", {"system": themes["system"]} | LANGUAGES),
    ):
        inner = menu.addMenu(title)
        current = workspace.preferences.get(key)
        for value, text in choices.items():
            add_item(inner, text, partial(_prefer, workspace, key, value), value == current)
    _add(workspace, menu, "", "shortcuts")
