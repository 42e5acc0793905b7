"""Building a network in the window, with the mouse."""

import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from gdviz.core.display import Display
from gdviz.state import runner
from gdviz.views.fit.unit import UnitView
from tests.user import LEFT, PLAIN, breathe


def layout(user):
    plot = user.plot("network")
    return plot.view.layout(plot.shown, plot.mapping)


def at(pixel):
    return QPoint(*np.round(pixel).astype(int).tolist())


def click(user, pixel):
    QTest.mouseClick(user.plot("network").viewport(), LEFT, PLAIN, at(pixel))
    return user.wait().session.experiment.spec.hidden


def press(user, layer, change):
    return click(user, next(b.centre for b in layout(user).buttons if (b.layer, b.change) == (layer, change)))


def test_layers_are_built_and_read_in_the_view(open_window):
    user = open_window("sample:xor", steps=60)
    controls = user.central.sidebar.controls
    assert controls["start"].field.placeholderText() == "Xavier (Glorot)"
    assert controls["scale"].field.findData("standard-y") < 0
    assert press(user, 0, 1) == (5,)
    assert user.keys("Ctrl+Z").session.experiment.spec.hidden == (4,)
    assert press(user, None, -1) is None
    assert controls["start"].field.placeholderText() == "zeros"
    assert press(user, None, 1) == (4,)

    column = layout(user).columns[1]
    QTest.mouseMove(user.plot("network").viewport(), at([column.x, column.heights[2]]))
    breathe()
    assert user.plot("fit").view == UnitView(1, 2)
    QApplication.sendEvent(user.plot("network"), QEvent(QEvent.Type.Leave))
    assert not isinstance(user.plot("fit").view, UnitView)

    lines = layout(user).lines
    click(user, (lines.starts[-1] + lines.ends[-1]) / 2)
    user.menu("What the last layer sees", "Cost vs W")
    assert user.plot("cost").axes.x.name.startswith("W2[4,1] (h1.4 → y")


def test_the_first_hidden_layer_brings_the_view(user):
    assert user.session.state.views == Display.views
    user.set("steps", 20).set("hidden", "4")
    assert user.plot("network").isVisible()
    assert user.central.sidebar.controls["scale"].field.findData("standard-y") >= 0
    assert user.keys("Ctrl+Z").session.state.views == Display.views


def test_a_dragged_point_moves_at_once_and_the_network_is_never_shown_untrained(open_window, monkeypatch):
    monkeypatch.setattr(runner, "_PATIENCE", 100)  # whatever the machine's speed
    user = open_window("sample:xor", steps=20_000)
    user.session.go_to(None)
    start = user.run.data.x[0]
    steps = []
    places = []
    draw = user.session.draw
    user.session.draw = lambda state: (steps.append(state.scene.now), draw(state))
    user.drag("fit", start, start + 0.3, lambda: places.append(user.plot("fit").shown.results.data.x[0, 0]))
    assert (np.diff(places) > 0).all()
    assert user.run.data.x[0] == pytest.approx(start + 0.3, abs=0.02)
    assert set(steps) == {20_000}


def test_a_large_network_has_short_menus_fields_and_tables(open_window):
    user = open_window("sample:xor", steps=3, hidden="40,40", start=[0.01] * 1_801)
    assert user.central.sidebar.controls["start"].field.text() == "1,801 numbers"
    user.menu("What the last layer sees", "Cost vs W")
    menu = next(button for button in user.buttons() if button.text().startswith("W1[1,1]")).menu()
    for text in ("layer 2", "W2[17,1]", "W2[18,1]", "W2[18,5]"):
        menu.aboutToShow.emit()
        action = next(action for action in menu.actions() if action.text().startswith(text))
        menu = action.menu()
    action.trigger()
    assert user.wait().plot("cost").axes.x.name.startswith("W2[18,5]")
    headings = user.panel("steps").grid.content.headings
    assert len(headings) == 52
    assert "W2[18,5]" in headings
    user.set("start", "")
    assert user.session.experiment.spec.start is None


def test_a_view_that_no_longer_suits_the_model_can_be_exported(user):
    user.session.change_display(views=("gradients", "fit"))
    card = user.wait().central.cards.cards[0]
    user.menu("More for this view", "Export this view", within=card)
    assert user.dialog().figure.names == ("gradients",)
