"""The window's commands that write something out."""

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from gdviz.core.i18n import _
from gdviz.explain.scripts import STYLES, save_script
from gdviz.files.spreadsheets import write_history
from gdviz.lessons import write_template
from gdviz.lessons.offers import RUN_IS_HIDDEN
from gdviz.training.run import Run
from gdviz.ui.dialogs.files import ask_and_write
from gdviz.ui.export.dialog import ExportDialog, figure_of
from gdviz.ui.workspace import Workspace


def finished_run(workspace: Workspace) -> Run | None:
    """Return the run as it is shown. If there is none yet, the window says so."""
    session = workspace.session
    run = session.results.runs[0]
    if run is not None and session.up_to_date and (session.results.finished or session.state.stopped):
        return run
    notices = session.notices
    notices.refuse(session.results.refusals[0] or _("Wait until the run has been computed, or stop it."))
    said = notices.latest
    if not session.results.refusals[0]:
        session.after_runs(lambda: notices.dismiss() if notices.latest is said else None)
    return None


def ask_picture(workspace: Workspace, parent: QWidget, view: str = "all") -> None:
    if finished_run(workspace):
        ExportDialog(workspace, parent, view).open()


def copy_picture(workspace: Workspace, names: tuple[str, ...] = ()) -> None:
    QGuiApplication.clipboard().setImage(figure_of(workspace, names).image())
    workspace.session.notices.say(_("The picture is on the clipboard."))


def _whole_run(workspace: Workspace) -> Run | None:
    """Return the finished run for an export that would give away all of it, unless homework hides it."""
    if workspace.session.state.run_is_withheld:
        workspace.session.notices.refuse(_(RUN_IS_HIDDEN))
        return None
    return finished_run(workspace)


def ask_history(workspace: Workspace, parent: QWidget) -> None:
    if run := _whole_run(workspace):
        ask_and_write(
            workspace, parent, "-history.csv", lambda path, progress: write_history(path, run, progress)
        )


def ask_script(workspace: Workspace, parent: QWidget, style: str = "") -> None:
    style = next(
        name for name in (style, workspace.session.state.display.code_style, "tensorflow") if name in STYLES
    )
    if _whole_run(workspace):
        run = workspace.session.results.repeatable
        ask_and_write(
            workspace,
            parent,
            f"-{style}.py",
            lambda path, _progress: save_script(path, run.plan, run.steps, style),
        )


def ask_lesson(workspace: Workspace, parent: QWidget) -> None:
    experiment = workspace.session.experiment
    views = workspace.session.state.views
    ask_and_write(
        workspace, parent, "-lesson.toml", lambda path, _progress: write_template(path, experiment, views)
    )
