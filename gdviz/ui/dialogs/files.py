"""Asking for a file to open or to write."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from gdviz.core.errors import Progress
from gdviz.core.i18n import _
from gdviz.core.typed.formula import PRESETS
from gdviz.files.experiment_file import SUFFIX
from gdviz.sources import Request
from gdviz.ui.dialogs import basic as dialogs
from gdviz.ui.workspace import Workspace

TABLES = "*.csv *.tsv *.txt *.dat *.data *.arff *.xlsx *.xls *.ods"


def _dialog(
    workspace: Workspace, parent: QWidget, title: str, chosen: Callable[[Path], object]
) -> QFileDialog:
    dialog = QFileDialog(parent.window(), title, str(workspace.preferences.folder))
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    dialog.finished.connect(dialog.deleteLater)
    return dialog


def ask_to_read(
    workspace: Workspace, parent: QWidget, patterns: str, chosen: Callable[[Path], object]
) -> None:
    dialog = _dialog(workspace, parent, _("Open"), chosen)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.setNameFilters([f"{_('Usual files')} ({patterns})", f"{_('All files')} (*)"])
    dialog.open()


def ask_for_many(
    workspace: Workspace, parent: QWidget, chosen: Callable[[list[Path]], object], *, folder: bool
) -> None:
    """Ask for any number of files, or for one folder."""
    dialog = _dialog(workspace, parent, _("Open"), lambda _path: None)
    dialog.setFileMode(QFileDialog.FileMode.Directory if folder else QFileDialog.FileMode.ExistingFiles)
    dialog.filesSelected.connect(lambda names: chosen([Path(name) for name in names]))
    dialog.open()


def ask_to_write(
    workspace: Workspace, parent: QWidget, ending: str, chosen: Callable[[Path], object], stem: str = ""
) -> None:
    """`ending`, such as “-history.csv”, is added to `stem` or the experiment's name. Its suffix is kept."""
    suffix = "." + ending.rpartition(".")[2]

    def with_suffix(path: Path) -> None:
        named = path if path.name.lower().endswith(suffix) else path.with_name(path.name + suffix)
        if named != path and named.exists():  # the file dialog has not asked about this name
            question = _("{name} already exists. Replace it?").format(name=named.name)
            dialogs.confirm(parent, question, _("Replace"), lambda: chosen(named))
        else:
            chosen(named)

    state = workspace.session.state
    name = state.experiment.name or "descent"
    if not state.experiment.spec.fits_data:
        name = next((key for key in PRESETS if state.experiment.spec.function == key), "function")
    stem = re.sub(r'[\\/:*?"<>|]', "-", stem or (state.path or Path(name)).stem)
    dialog = _dialog(workspace, parent, _("Save"), with_suffix)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setNameFilter(f"*{suffix}")
    dialog.selectFile(stem + ending)
    dialog.open()


def ask_and_write(
    workspace: Workspace,
    parent: QWidget,
    ending: str,
    write: Callable[[Path, Progress], object],
    kind: str = "write",
) -> None:
    """`write` runs in the background. It may return a second file that it wrote."""

    def work(path: Path, progress: Progress) -> Callable[[], None]:
        also = write(path, progress)
        names = f"{path.name}, {also.name}" if isinstance(also, Path) else path.name
        return lambda: workspace.session.notices.say(_("Saved as {name}.").format(name=names))

    def start(path: Path) -> None:
        workspace.session.jobs[kind].start_if_free(
            _("Saving {name}").format(name=path.name), partial(work, path)
        )

    ask_to_write(workspace, parent, ending, start)


def ask_open(workspace: Workspace, parent: QWidget) -> None:
    patterns = f"{TABLES} *{SUFFIX} *.toml"
    ask_to_read(workspace, parent, patterns, lambda path: workspace.documents.open(Request(str(path))))


def ask_save(workspace: Workspace, parent: QWidget) -> None:
    ask_to_write(workspace, parent, SUFFIX, workspace.documents.save_as)


def save(workspace: Workspace, parent: QWidget) -> None:
    if workspace.session.state.path:
        workspace.documents.save()
    else:
        ask_save(workspace, parent)
