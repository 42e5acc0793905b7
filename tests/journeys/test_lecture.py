"""A teacher prepares a lecture and gives it."""

from tests.user import cells


def test_hidden_answers_are_nowhere_in_the_window(user):
    user.set("learning_rate", 0.05).keys("Right", "Right")
    last = f"{user.run.steps:,}"
    shown = user.plot("map").grab().toImage()
    assert last in user.central.transport.readout.text()
    user.session.change_display(hide_answers=True)
    user.wait()
    assert user.plot("map").grab().toImage() != shown
    assert "step 2 / ?" in user.central.transport.readout.text()
    assert "hidden" in user.central.verdict.words.text()
    assert not user.central.sidebar.controls["learning_rate"]._limit.text()
    assert [line[0] for line in cells(user.panel("steps").grid)] == ["0", "1", "2"]
    assert set(cells(user.panel("compare").grid)[0][-3:]) == {"–"}
    weights = cells(user.panel("results")._parameters)
    assert [line[1:] for line in weights] == [[f"{value:.6g}"] for value in user.run.trace.parameters[2]]
    assert last not in user.panel("code").fields["tensorflow"].toPlainText()
    user.press("Show the answers")
    assert last in user.central.transport.readout.text()
