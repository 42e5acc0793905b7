"""What must survive a kill: the last state of everything that the user changed.

It goes by the experiments that the window showed, and never by the window's own idea of what is modified.
"""

import hashlib
import shutil
import tempfile
from pathlib import Path

from gdviz.files.experiment_file import load
from gdviz.files.recovery import Recovery


def content(experiment):
    columns = tuple((column.field, (column.values + 0.0).tobytes()) for column in experiment.frame.columns)
    return experiment.specs, experiment.selection, columns


_read = {}  # a long run meets each copy hundreds of times


def content_in(path):
    digest = hashlib.sha256(path.read_bytes()).digest()
    if digest not in _read:
        _read[digest] = content(load(path).experiment)
    return _read[digest]


class Survival:
    def __init__(self, folder):
        self.folder = folder
        self.opened = {}  # by origin: the experiment as gdviz or a file can give it again, or None
        self.owed = {}  # by origin: its last state, if the user made that
        self.saved = set()
        self.checked = 0

    def watch(self, user):
        scheduler = user.session.scheduler
        documents = user.workspace.documents
        follow = scheduler.follow
        discard = documents.discard
        remember = user.window.remember

        def followed(state):
            self.see(state)
            follow(state)

        def discarded(orphans):
            files = [orphan.slot / "work.gdviz" for orphan in orphans]
            deleted = {content_in(file) for file in files if file.exists()}
            self.owed = {origin: work for origin, work in self.owed.items() if content(work) not in deleted}
            discard(orphans)
            self.see(user.session.state)

        def remembered(path):
            self.read_saved_files()  # now, since a later save may rightly replace this one
            remember(path)

        scheduler.follow = followed
        documents.discard = discarded
        user.window.remember = remembered
        self.see(user.session.state)

    def see(self, state):
        origin = state.origin
        experiment = state.experiment
        if origin not in self.opened:
            # A scene can be had again from the scenes, even if its cells were once pasted.
            is_pasted = isinstance(origin.source, str) and state.document.scene_index is None
            self.opened[origin] = None if is_pasted or self.takes_over(state) else experiment
        opened = self.opened[origin]
        # In a lesson, settings are there to be tried.
        if opened and (experiment.frame is opened.frame if state.place else experiment == opened):
            self.owed.pop(origin, None)
        else:
            self.owed[origin] = experiment

    def takes_over(self, state):
        """Earlier work that is brought back goes on under a new origin."""
        if state.origin.table or (
            state.place and state.experiment.frame is state.place.step.experiment.frame
        ):
            return False
        same = [origin for origin, work in self.owed.items() if content(work) == content(state.experiment)]
        for origin in same:
            del self.owed[origin]
        return bool(same)

    def read_saved_files(self):
        self.saved |= {content_in(path) for path in self.folder.glob("*.gdviz")}

    def check(self, user):
        """On a copy of the folder, which is what a kill would leave: no lock, and no last write."""
        self.read_saved_files()
        with tempfile.TemporaryDirectory() as scratch:
            if (user.home / "recovery").exists():
                shutil.copytree(user.home / "recovery", scratch, dirs_exist_ok=True)
            orphans = Recovery(Path(scratch)).orphans()
            offered = [orphan for orphan in orphans if orphan.modified or orphan is orphans[0]]
            found = self.saved | {content_in(orphan.slot / "work.gdviz") for orphan in offered}
        lost = [work for work in self.owed.values() if content(work) not in found]
        assert not lost, [(work.name, work.frame.rows, work.spec) for work in lost]
        self.checked += len(self.owed)
