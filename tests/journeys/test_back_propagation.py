"""Back-propagation by hand, in the Graph view."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest

import gdviz
from gdviz.files.look_record import look_from, look_record
from gdviz.views.marks import Inscription, Polygons


def marks(user):
    plot = user.plot("graph")
    return list(plot.view.foreground(plot.shown, plot.mapping))


def texts(user):
    return {mark.name: mark.text for mark in marks(user) if isinstance(mark, Inscription)}


def click(user, node):
    mark = next(mark for mark in marks(user) if isinstance(mark, Polygons) and mark.name == f"node {node}")
    user.click_at("graph", *mark.corners[0].mean(0))


def enter(user, field, text):
    user.type_into(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)
    user.wait()


@pytest.fixture
def student(open_window, tmp_path):
    """Its first row is Andrew Ng's."""
    (tmp_path / "rows.csv").write_text("x,y\n2,1\n,5\n1,4\n")
    options = {"cost": "half-mse", "start": "-2,8", "scale": "none", "learning_rate": 0.01, "steps": 5}
    user = open_window(tmp_path / "rows.csv", **options)
    assert all(card.graph_bar.isHidden() for card in user.central.cards.cards)
    user.menu("Cost map", "Back-propagation").keys("Home")
    user.bar = user.central.cards.cards[3].graph_bar
    return user


def test_stepping_through_both_passes_and_choosing_a_weight_and_a_row(student):
    assert texts(student)["chain"] == "∂loss/∂W = 1 × 3 × 1 × 1 × 2 = 6"
    assert texts(student)["step"].endswith("the mean over 2 rows = 4")
    student.press("forward ▸")
    assert "value x·W" not in texts(student)
    student.press("forward ▸")
    assert texts(student)["move"] == "x·W = 2 × (−2) = −4"
    student.press("◂ backward").press("◂ backward")
    assert texts(student)["move"] == "∂loss/∂e = 1 × 3 = 3"
    assert "gradient H" not in texts(student)
    student.press("all")
    click(student, "b")
    assert texts(student)["chain"] == "∂loss/∂b = 1 × 3 × 1 × 1 = 3"
    student.press("Next row")
    assert (student.bar.row_field.text(), texts(student)["value y"]) == ("3", "4")
    for text in ("2", "0", "99", "one"):
        enter(student, student.bar.row_field, text)
        assert "not the number of a training row" in student.message
        assert student.bar.row_field.text() == "3"
    enter(student, student.bar.row_field, "1")
    student.choose(student.bar.parameters, "0").session.go_to(1)
    assert texts(student)["value W"] == "−2.04"


def test_filling_in_hidden_gradients(student):
    student.press("◂ backward").press("◂ backward").keys("F7")
    assert texts(student)["question"] == "What is ∂loss/∂e? e is the tinted node."
    enter(student, student.bar.answer, "3,0")
    assert "Type one number" in student.message
    enter(student, student.bar.answer, "-3")
    assert texts(student)["verdict"] == "Not −3. The size is right; check the sign."
    enter(student, student.bar.answer, "3")
    assert texts(student)["verdict"] == "Right: ∂loss/∂e = 1 × 3 = 3"
    click(student, "W")
    enter(student, student.bar.answer, "1e308")
    assert texts(student)["open W"] == "?"
    enter(student, student.bar.answer, "6.0")
    assert texts(student)["verdict"] == "Right: ∂loss/∂W = 1 × 3 × 1 × 1 × 2 = 6"
    assert "0.006002" in texts(student)["nudge"]
    look = student.session.state.look
    assert look_from(look_record(look)).display == look.display
    student.press("Next row")
    assert texts(student)["open W"] == "?"


@pytest.mark.parametrize("suffix", ["png", "svg", "html"])
def test_a_networks_graph_is_exported(qapp, tmp_path, suffix):
    run = gdviz.fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0], model="logistic", hidden=[2], steps=5)
    path = tmp_path / f"graph.{suffix}"
    run.export(path, view="graph", step=2)
    if suffix == "png":
        picture = QImage(str(path)).scaled(480, 270)
        assert "#c62f24" in {picture.pixelColor(x, y).name() for x in range(480) for y in range(270)}
    else:
        assert ("#c62f24" if suffix == "svg" else "row 1, step 5") in path.read_text("utf-8")


def test_the_quiz_names_its_node_takes_arithmetic_and_moves_on(student):
    student.keys("F7")
    assert (texts(student)["name e"], texts(student)["key danger"]) == ("e =", "■ gradient")
    for text in ("1/0", "2*x", "9^9^9", "3 4"):
        enter(student, student.bar.answer, text)
        assert "Type one number" in student.message
    enter(student, student.bar.answer, "-1.5/(-0.5)")
    assert texts(student)["verdict"].startswith("Right")
    student.press("◂ backward")
    assert texts(student)["move"].startswith("∂loss/∂H")
