"""A seeded random user. For the long run: python -m tests.monkey 10000 [SEED] [documents | formulas]"""

import random
import shutil
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPoint
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QLineEdit, QMenu, QPlainTextEdit

from benchmarks.memory import resident_megabytes
from gdviz.core.catalog.views import VIEWS
from gdviz.core.display import PANELS
from gdviz.core.experiment import points
from gdviz.core.samples import KINDS
from gdviz.core.settings.fields import OPTIONS
from gdviz.core.typed.formula import PRESETS
from gdviz.engine.runtime import claim_process
from gdviz.files.experiment_file import save
from gdviz.lessons import course, load
from gdviz.lessons.handout import write_handout
from gdviz.sources import Request
from gdviz.ui.bars.top import PresenterBar
from gdviz.ui.dialogs.gallery import Gallery
from gdviz.ui.export.dialog import ExportDialog
from tests.support import EXAMPLES
from tests.survival import Survival
from tests.user import LEFT, PLAIN, RIGHT, User, breathe

VALUES = {
    "learning_rate": ["", "", "0.01", "1e-6", "0.3", "50", "1e300", "-1", "x"],
    "steps": ["", "0", "1", "40", "3000", "1e99"],
    "epochs": ["", "3"],
    "start": ["", "random", "1", "2, -3", "1e90, 1", "1,2,3"],
    "degree": ["1", "1", "2", "5", "999"],
    "hidden": ["", "", "2", "4", "8, 8", "257", "x"],
    "l2": ["0", "0", "0.1", "1e9"],
    "delta": ["1", "1e-6"],
    "momentum": ["0", "0.9", "0.999"],
    "batch_size": ["", "", "1", "4"],
    "test_fraction": ["0", "0", "0.3", "0.99"],
    "validation_fraction": ["0", "0", "0.25", "0.99"],
    "early_stopping": ["", "", "5"],
    "threshold": ["0.5", "0.1", "2"],
    "seed": ["0", "7"],
}
TEXTS = [
    "when;종류;<b>y</b>\n2024-01-05;a;1,5\n2024-02-01;b;2,5\n2024-03-09;c;\n2024-04-01;a;5,1\n2024-05-01;b;7,2",
    "when,y\n01/02/2024,1\n02/02/2024,3\n03/03/2024,4",
    "x,y\n1e9,1e-9\n2e9,3e-9\n3e9,4e-9",
    "x,y\n5,5",
    "x,y\n1,2\n1,2\n1,2",
    "a,b,kind\n1,2,cat\n2,1,dog\n3,4,cat\n4,3,dog\n2,2,cat",
    "a,b,종\n1,2,고양이\n2,1,<i>dog\n3,4,=fox\n4,3,<i>dog\n2,2,고양이\n5,5,=fox",
    "0 | 0 | 0 | 25.0\n1 | 0.2 | 0.05 | 16.0\n2 | 0.4 | 0.1 | 11.0",
    "no table here",
    "x,y\n" + "\n".join(f"{i % 97},{i * 7 % 101}" for i in range(3_000)),
]
FUNCTIONS = [*PRESETS, "x^2 - y^2", "log(x) + y^2", "abs(w)", "x", "1/x", "sqrt(-x^2 - 1)", "a*b*c + sin(d)"]
FUNCTIONS += ["exp(x*y)", "x - x + y", "tan(x) + 1e200*y^2", "가^2 + 나_1^2", "x^2 +", "none", ""]
HYPOTHESES = [
    "a*exp(-k*x) + c",
    "a*x",
    "a*x^p",
    "log(a*x - b)",
    "a*b*x",
    "sigmoid(a*x1 + b*x2)",
    "a",
    "2x",
    "",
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


# How often each action comes.
EVERYTHING = {
    "poke": 30,
    "key": 20,
    "option": 14,
    "button": 14,
    "menu": 6,
    "display": 6,
    "load": 4,
    "slide": 3,
}
EVERYTHING |= {"export": 1, "cancel": 1, "cell": 2, "rare": 1, "save": 1, "earlier": 1, "paste_rows": 1}
EVERYTHING |= {"formula": 4, "homework": 3, "scene": 2}
FORMULAS = EVERYTHING | {"formula": 25, "load": 1, "undo": 4}
DOCUMENTS = {"add_row": 22, "option": 6, "undo": 18, "load": 12, "lesson": 16, "save": 8, "earlier": 6}
DOCUMENTS |= {"overwrite": 3, "paste_rows": 3, "new": 3, "cancel": 1, "restart": 2, "homework": 6}


class Monkey:
    def __init__(self, folder, seed, weights=EVERYTHING):
        self.folder = folder
        self.weights = weights
        self.random = random.Random(seed)
        self.files = list(EXAMPLES.glob("*.csv"))
        self.handout = folder / "handout.toml"
        write_handout(self.handout, load(EXAMPLES / "homework.toml"))
        self.survival = Survival(folder)
        self.start(folder / "home")

    def start(self, home):
        user = self.user = User(home)
        self.session = user.session
        self.survival.watch(user)
        user.wait()
        user.wait = lambda: breathe() or user  # it acts while work is under way, too

    def close(self):
        self.user.window.shut_down()
        self.user.window.hide()
        self.user.window.deleteLater()
        breathe()

    def act(self):
        name = self.random.choices(list(self.weights), list(self.weights.values()))[0]
        getattr(self, name)()
        for _ in range(3):  # a menu's choice may make the widgets anew, a moment later
            breathe()
        self.close_dialogs()
        return name

    def poke(self):
        cards = [card for card in self.user.central.cards.cards if card.isVisible()]
        if not cards:
            return
        plot, rng = self.random.choice(cards[:1] + cards).plot, self.random
        spots = [QPoint(rng.randrange(plot.width()), rng.randrange(plot.height())) for _ in range(40)]
        grabs = (
            s for s in spots if plot.view.grab(plot.shown, plot.mapping, np.array([s.x(), s.y()], float))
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
        name = self.random.choice(list(self.user.central.sidebar.controls))
        field = self.user.central.sidebar.controls[name].field
        if name in VALUES:
            self.user.set(name, self.random.choice(VALUES[name]))
        elif isinstance(field, QLineEdit):
            self.user.set(name, self.random.choice(["", "0", "0.5", "1e-3", "2", "-1", "x"]))
        elif not OPTIONS[name].values.choices:
            field.click()
        elif field.count():
            self.user.choose(field, field.itemData(self.random.randrange(field.count())))

    def formula(self):
        sidebar, rng = self.user.central.sidebar, self.random
        if rng.random() < 0.2:
            self.user.workspace.actions[rng.choice(["function", "new"])].trigger()
        elif rng.random() < 0.2 and sidebar.named_start.fields:
            field = rng.choice(list(sidebar.named_start.fields.values()))
            self.user.type_into(field, rng.choice(["0", "-2", "1e90", "x", ""])).keys("Return")
        else:
            is_function = self.session.experiment.spec.function
            field = sidebar.controls["function" if is_function else "hypothesis"].field
            field.selectAll()
            field.insert(rng.choice(FUNCTIONS if is_function else HYPOTHESES))
            field.editingFinished.emit()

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

    def display(self):
        views = tuple(self.random.sample(list(VIEWS), self.random.choice([1, 2, 4, 4])))
        self.session.change_display(views=views, panel=self.random.choice(["", "", "", *PANELS]))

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
        central = self.user.central
        presenting = isinstance(central.top, PresenterBar)
        rate = central.top.rate if presenting else central.sidebar.controls["learning_rate"]
        slider = self.random.choice([central.transport.timeline, rate.slider])
        if slider.isVisible():
            self.user.drag_on(slider, *(QPoint(self.random.randrange(slider.width()), 10) for _ in range(2)))

    def export(self):
        self.user.workspace.actions[
            self.random.choice(["picture", "picture", "save-as", "history"])
        ].trigger()

    def cancel(self):
        for job in list(self.session.notices.jobs.values()):
            job.cancel()

    def cell(self):
        self.session.change_display(panel=self.random.choice(["data", "check", "results"]))
        panels, rng = self.user.central.panels.made, self.random
        if (
            "data" in panels
            and panels["data"].isVisible()
            and (model := panels["data"].grid.model()).columnCount()
        ):
            index = model.index(rng.randrange(model.rowCount()), rng.randrange(model.columnCount()))
            model.setData(index, rng.choice(["", "0", "3.5", "1e200", "-1e12", "a", "2024-06-01"]))
        if "check" in panels:
            panels["check"].log.setPlainText(rng.choice(TEXTS[:-1]))
        self.session.change_display(predict=rng.choice(["", "1", "1, 2", "x"]))

    def rare(self):
        self.user.window.resize(self.random.choice([1000, 1366, 1900]), self.random.choice([560, 768, 1000]))
        if self.random.random() < 0.3 or self.user.session.state.presenting:
            self.user.workspace.actions["present"].trigger()

    def add_row(self):
        cells = {self.session.experiment.selection.features[0]: 0}
        self.session.edit(lambda experiment: experiment.with_frame(experiment.frame.with_row(cells)))

    def paste_rows(self):
        self.session.change_display(panel="data")
        if (panel := self.user.central.panels.made.get("data")) and panel.isVisible():
            model = panel.grid.model()
            panel.grid.setCurrentIndex(model.index(model.rowCount() - self.random.choice([1, 1, 2]), 0))
            panel.grid.setFocus()
            self.user.paste(self.random.choice(["7\t8\n9\t1\n", "3", "1,000", *TEXTS[:-1]]))

    def undo(self):
        for _ in range(self.random.choice([1, 1, 2, 4])):
            self.user.workspace.actions[self.random.choice(["undo", "undo", "redo"])].trigger()

    def new(self):
        self.user.workspace.actions["new"].trigger()

    def lesson(self):
        if buttons := self.user.buttons(self.user.central.sidebar.lesson):
            QTest.mouseClick(self.random.choice([buttons[0], buttons[-1], *buttons]), LEFT)
        else:
            self.user.workspace.documents.open_lesson(self.random.choice(list(course().values())))

    def homework(self):
        card, rng = self.user.central.sidebar.homework, self.random
        if not self.session.state.homework:
            self.user.workspace.documents.open_handout(load(self.handout), rng.choice(["007", "학생 2", ""]))
            return
        for field in card.findChildren(QLineEdit):
            self.user.type_into(field, rng.choice(["1.5", "-1/4", "1,5", ""]))
        for field in card.findChildren(QPlainTextEdit):
            field.setPlainText(rng.choice(TEXTS[:-1]))
        QTest.mouseClick(rng.choice(self.user.buttons(card)[1:]), LEFT)

    def scene(self):
        name = self.random.choice(["keep-scene", "next-scene", "previous-scene"])
        self.user.workspace.actions[name].trigger()

    def earlier(self):
        if orphans := self.user.workspace.documents.earlier_work():
            self.user.workspace.documents.bring_back(self.random.choice(orphans))

    def save(self):
        field = self.user.central.sidebar.controls["steps"].field
        if field.isVisible() and self.random.random() < 0.5:
            self.user.type_into(field, str(self.random.randrange(1, 500)))
        self.user.workspace.actions["save"].trigger()
        assert not (field.hasFocus() and field.isModified())

    def overwrite(self):
        """Another program writes to the open file, and Save must leave that alone until it is told not to."""
        self.check()
        if path := self.session.state.path:
            save(path, points([1, 2], [0, self.random.random()]), 0)
            theirs = path.read_bytes()
            self.user.workspace.actions["save"].trigger()
            User.wait(self.user)
            assert path.read_bytes() == theirs
            if (dialog := self.user.dialog()) and self.random.random() < 0.5:
                QTest.mouseClick(self.user.buttons(dialog)[0], LEFT)

    def restart(self):
        """After a kill, which leaves the folder as it is, or after a quit."""
        self.check()
        self.user.autosaved()
        home = self.user.home
        if self.random.random() < 0.5:
            home = shutil.copytree(home, self.folder / f"home{self.random.randrange(10**9)}")
        self.close()
        self.start(home)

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
            elif isinstance(dialog, Gallery) and self.random.random() < 0.8:
                QTest.mouseClick(self.random.choice(self.user.buttons(dialog)), LEFT)
            else:
                dialog.done(not isinstance(dialog, QFileDialog) and self.random.random() < 0.5)
            breathe()

    def check(self):
        """Once it is quiet, all that is on the screen is of the current experiment."""
        session, export = self.session, self.user.workspace.session.jobs["export"]
        export.cancel() if self.random.random() < 0.8 else None
        User.wait(self.user)
        self.user.until(
            lambda: (
                not any(worker.busy for worker in session.workers)
                and (session.up_to_date or session.state.stopped)
            )
        )
        self.close_dialogs()
        User.wait(self.user)
        assert not session.dragging
        if (
            session.up_to_date
            and not session.state.stopped
            and not any(worker.busy for worker in session.workers)
        ):
            breathe()
            assert session.results.finished
            for run, spec in zip(session.results.runs, session.experiment.specs, strict=True):
                assert run is None or (run.plan.spec == spec and np.isfinite(run.trace.cost).all())
            state = session.state
            if state.homework and state.place.step.goal:
                assert state.homework.experiment(state.place.number).spec == state.experiment.spec
            for card in self.user.central.cards.cards:
                assert not card.isVisible() or card.plot.shown.results is session.results

    def go(self, actions):
        for count in range(actions):
            self.act()
            if self.random.random() < 0.15 or count == actions - 1:
                self.check()
            if self.random.random() < 0.08 or count == actions - 1:
                self.check()
                self.survival.check(self.user.autosaved())


def main(actions, seed=0, focus=""):
    claim_process()
    app, errors, begun = QApplication(["gdviz"]), [], time.monotonic()
    sys.excepthook = lambda *error: (errors.append(error), sys.__excepthook__(*error))
    with tempfile.TemporaryDirectory() as folder:
        monkey = Monkey(
            Path(folder), int(seed), {"documents": DOCUMENTS, "formulas": FORMULAS}.get(focus, EVERYTHING)
        )
        actions = int(actions)
        try:
            # The first reading is early, so that the memory added counts nearly all the actions.
            readings = [0, actions // 100, *(tenth * actions // 10 for tenth in range(1, 11))]
            for last, done in pairwise(readings):
                monkey.go(done - last)
                used = f"{resident_megabytes()} MB, {len(app.allWidgets())} widgets"
                used += f", {time.monotonic() - begun:.0f} s, {monkey.survival.checked} checks of survival"
                print(f"{done} actions, {used}, {len(errors)} errors", flush=True)
        finally:
            monkey.close()
    return bool(errors)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
