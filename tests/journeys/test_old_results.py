"""Results that are out of date look so, and a run that starts over says so."""

import threading
from dataclasses import replace

import pytest

from gdviz.sources import Request
from gdviz.state import runner, scheduler
from tests.user import breathe


@pytest.fixture
def gate(user, monkeypatch):
    """New runs wait until this is set."""
    opened = threading.Event()
    begun = runner._begun
    monkeypatch.setattr(runner, "_begun", lambda *key: opened.wait(60) and begun(*key))
    yield opened
    opened.set()


def darkest(widget):
    picture = widget.grab().toImage()
    places = ((x, y) for x in range(0, picture.width(), 3) for y in range(0, picture.height(), 3))
    return min(picture.pixelColor(x, y).lightness() for x, y in places)


def test_overdue_results_fade_and_lose_their_verdict(user, gate):
    central = user.keys("End", "Ctrl+4").central
    parts = (central.cards, central.panels, central.transport.readout)
    user.session.set_options(learning_rate=5)
    assert central.verdict.words.text().startswith("Converged")  # a quick edit does not flicker
    user.until(lambda: "Computing" in central.verdict.words.text())
    assert all(darkest(part) > 150 for part in parts)
    gate.set()
    assert "Computing" not in user.wait().central.verdict.words.text()
    assert all(darkest(part) < 100 for part in parts)


def test_another_document_never_shows_the_former_plots(user, gate, monkeypatch):
    monkeypatch.setattr(scheduler, "_OVERDUE", 600)
    user.keys("End").workspace.documents.open(Request("lesson:outliers"))
    user.until(lambda: user.session.state.place)
    breathe()
    assert darkest(user.central.cards) > 230
    assert user.central.verdict.words.text() == "Computing…"
    gate.set()
    assert darkest(user.wait().central.cards) < 100


def test_a_run_that_starts_over_names_both_rates(user, monkeypatch):
    make_plan = runner.make_plan

    def too_bold(objective, spec, *more, **options):
        plan = make_plan(objective, spec, *more, **options)
        return plan if spec.learning_rate else replace(plan, rate=2.0)

    monkeypatch.setattr(runner, "make_plan", too_bold)
    user.workspace.documents.open(Request("function:x^2 + x^4"))
    user.wait().keys("End")
    first, second = user.run.first_try.rate, user.run.plan.rate
    assert second < first
    assert f"rate {first:g}, so it started over at {second:g}." in user.central.verdict.words.text()
    assert "started over" not in user.set("learning_rate", second).central.verdict.words.text()
