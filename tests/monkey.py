"""A seeded random user. For the long run: python -m tests.monkey 10000 [SEED]"""

import gc
import mmap
import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPoint
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QMenu

from gdviz.core.look import PANELS, VIEWS
from gdviz.core.samples import KINDS
from gdviz.core.spec import OPTIONS
from gdviz.lessons import course
from gdviz.sources import Request
from gdviz.ui.export.dialog import ExportDialog
from tests.support import EXAMPLES
from tests.user import LEFT, PLAIN, RIGHT, User, breathe

VALUES = {
    "learning_rate": ["", "", "0.01", "1e-6", "0.3", "50", "1e300", "-1", "x"],
    "steps": ["", "0", "1", "40", "3000", "1e99"],
    "epochs": ["", "3"],
    "start": ["", "random", "1", "2, -3", "1e90, 1", "1,2,3"],
    "degree": ["1", "1", "2", "5", "999"],
    "l2": ["0", "0", "0.1", "1e9"],
    "delta": ["1", "1e-6"],
    "momentum": ["0", "0.9", "0.999"],
    "batch_size": ["", "", "1", "4"],
    "test_fraction": ["0", "0", "0.3", "0.99"],
    "seed": ["0", "7"],
}
TEXTS = [
    "when;종류;<b>y</b>\n2024-01-05;a;1,5\n2024-02-01;b;2,5\n2024-03-09;c;\n2024-04-01;a;5,1\n2024-05-01;b;7,2",
    "when,y\n01/02/2024,1\n02/02/2024,3\n03/03/2024,4",
    "x,y\n1e9,1e-9\n2e9,3e-9\n3e9,4e-9",
    "x,y\n5,5",
    "x,y\n1,2\n1,2\n1,2",
    "a,b,kind\n1,2,cat\n2,1,dog\n3,4,cat\n4,3,dog\n2,2,cat",
    "0 | 0 | 0 | 25.0\n1 | 0.2 | 0.05 | 16.0\n2 | 0.4 | 0.1 | 11.0",
    "no table here",
    "x,y\n" + "\n".join(f"{i % 97},{i * 7 % 101}" for i in range(3_000)),
]
KEYS = [
    "Space",
    "Left",
    "Right",
    "Right",
    "Home",
    "End",
    "End",
    "Ctrl+Z",
    "Ctrl+Z",
    "Ctrl+Y",
    "Ctrl+P",
    "Tab",
    "Esc",
]
KEYS += ["F6", "Shift+Left", "+", "Delete", "Ins", "Ctrl+Shift+C"]


class Monkey:
    def __init__(self, user, folder, seed):
        self.user, self.folder, self.random = user, folder, random.Random(seed)
        self.session, self.files = user.session, list(EXAMPLES.glob("*.csv"))
        user.wait = lambda: breathe() or user  # it acts while work is under way, too

    def act(self):
        weights = {
            "poke": 30,
            "key": 20,
            "option": 14,
            "button": 14,
            "menu": 6,
            "look": 6,
            "load": 4,
            "slide": 3,
        }
        weights |= {"export": 1, "cancel": 1, "cell": 2, "rare": 1}
        name = self.random.choices(list(weights), list(weights.values()))[0]
        getattr(self, name)()
        for _ in range(3):  # a menu's choice may make the desk anew, a moment later
            breathe()
        self.close_dialogs()
        return name

    def poke(self):
        cards = [card for card in self.user.desk.cards.cards if card.isVisible()]
        if not cards:
            return
        plot, rng = self.random.choice(cards[:1] + cards).plot, self.random
        spots = [QPoint(rng.randrange(plot.width()), rng.randrange(plot.height())) for _ in range(40)]
        grabs = (
            s for s in spots if plot.view.grab(plot.mapping, plot.shown, np.array([s.x(), s.y()], float))
        )
        start = next(grabs, spots[0]) if rng.random() < 0.7 else spots[0]
        if rng.random() < 0.5:
            self.user.drag_on(
                plot.viewport(), start, spots[-1] + QPoint(0, -20), self.key if rng.random() < 0.1 else None
            )
        else:
            QTest.mouseClick(plot.viewport(), rng.choice([LEFT, LEFT, RIGHT]), PLAIN, start)

    def key(self):
        self.user.keys(self.random.choice(KEYS))

    def option(self):
        name = self.random.choice(list(self.user.desk.sidebar.controls))
        field = self.user.desk.sidebar.controls[name].field
        if name in VALUES:
            self.user.set(name, self.random.choice(VALUES[name]))
        elif not OPTIONS[name].values.choices:
            field.click()
        elif field.count():
            self.user.choose(field, field.itemData(self.random.randrange(field.count())))

    def button(self):
        if buttons := [
            button for button in self.user.buttons() if not button.menu() and button.text() != "Present"
        ]:
            QTest.mouseClick(self.random.choice(buttons), LEFT)

    def menu(self):
        if not (menus := [button.menu() for button in self.user.buttons() if button.menu()]):
            return
        menu = self.random.choice(menus)
        menu.aboutToShow.emit()
        while actions := [
            a for a in menu.actions() if a.isEnabled() and a is not self.user.workspace.actions["quit"]
        ]:
            action = self.random.choice(actions)
            if not (menu := action.menu()):
                action.trigger()
                return

    def look(self):
        views = tuple(self.random.sample(list(VIEWS), self.random.choice([1, 2, 4, 4])))
        self.session.change_look(views=views, panel=self.random.choice(["", "", "", *PANELS]))

    def load(self):
        if self.random.random() < 0.4:
            QGuiApplication.clipboard().setText(self.random.choice(TEXTS))
            self.user.workspace.actions["paste"].trigger()
        else:
            sources = [
                *map(str, self.files),
                *(f"sample:{k}" for k in KINDS),
                *(f"lesson:{n}" for n in course()),
                "nowhere",
            ]
            self.user.workspace.documents.open(Request(self.random.choice(sources)))

    def slide(self):
        desk = self.user.desk
        slider = self.random.choice([desk.transport.timeline, desk.sidebar.controls["learning_rate"].slider])
        if slider.isVisible():
            self.user.drag_on(slider, *(QPoint(self.random.randrange(slider.width()), 10) for _ in range(2)))

    def export(self):
        self.user.workspace.actions[
            self.random.choice(["picture", "picture", "save-as", "history"])
        ].trigger()

    def cancel(self):
        for task in list(self.session.notices.tasks.values()):
            task.cancel()

    def cell(self):
        self.session.change_look(panel=self.random.choice(["data", "check", "results"]))
        panels, rng = self.user.desk.panels.made, self.random
        if (
            "data" in panels
            and panels["data"].isVisible()
            and (model := panels["data"].grid.model()).columnCount()
        ):
            index = model.index(rng.randrange(model.rowCount()), rng.randrange(model.columnCount()))
            model.setData(index, rng.choice(["", "0", "3.5", "1e200", "-1e12", "a", "2024-06-01"]))
        if "check" in panels:
            panels["check"].log.setPlainText(rng.choice(TEXTS[:-1]))
        self.session.change_look(predict=rng.choice(["", "1", "1, 2", "x"]))

    def rare(self):
        self.user.window.resize(self.random.choice([1000, 1366, 1900]), self.random.choice([560, 768, 1000]))
        if self.random.random() < 0.3 or self.user.workspace.presenting:
            self.user.workspace.actions["present"].trigger()

    def close_dialogs(self):
        for menu in self.user.window.findChildren(QMenu):
            menu.close()
        while dialog := self.user.dialog(QDialog):
            if isinstance(dialog, QFileDialog) and dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
                name = f"out{self.random.randrange(10**9)}{dialog.nameFilters()[0][1:]}"
                self.user.pick_file(self.folder / name)
                self.files = [*EXAMPLES.glob("*.csv"), *sorted(self.folder.glob("*.gdviz"))[:3]]
            elif isinstance(dialog, ExportDialog):
                self.user.choose(dialog.format, self.random.choice([".png", ".svg", ".pdf", ".gif"]))
                self.user.type_into(dialog.dimensions, "200x120")
                dialog.accept()
            else:
                dialog.done(not isinstance(dialog, QFileDialog) and self.random.random() < 0.5)
            breathe()

    def check(self):
        """Once it is quiet, all that is on the screen is of the current experiment."""
        session, errand = self.session, self.user.workspace.errands["export"]
        errand.cancel() if self.random.random() < 0.8 else None
        User.wait(self.user)
        self.user.until(
            lambda: (
                not any(worker.busy for worker in session.workers) and (session.up_to_date or session.stopped)
            )
        )
        self.close_dialogs()
        User.wait(self.user)
        assert not session.dragging
        if session.up_to_date and not session.stopped and not session.runner.worker.busy:
            breathe()
            assert session.results.finished
            for run, spec in zip(session.results.runs, session.experiment.specs, strict=True):
                assert run is None or (run.plan.spec == spec and np.isfinite(run.trace.cost).all())
            for card in self.user.desk.cards.cards:
                assert not card.isVisible() or card.plot.shown.results is session.results

    def go(self, actions):
        for count in range(actions):
            self.act()
            if self.random.random() < 0.15 or count == actions - 1:
                self.check()


def resident_megabytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE // 2**20


def main(actions, seed=0):
    app, errors, begun = QApplication(["gdviz"]), [], time.monotonic()
    sys.excepthook = lambda *error: (errors.append(error), sys.__excepthook__(*error))
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder, "home")).wait()
        monkey = Monkey(user, Path(folder), seed)
        try:
            for tenth in range(1, 11):
                monkey.go(actions // 10)
                used = f"{resident_megabytes()} MB, {len(app.allWidgets())} widgets"
                used += f", {time.monotonic() - begun:.0f} s"
                print(
                    f"{tenth * actions // 10} actions, {used}, {len(errors)} errors",
                    flush=True,
                )
        finally:
            user.window.shut_down()
    return bool(errors)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
