"""A newcomer who has read nothing finds each model, and is never left without a way on."""

import pytest
from PySide6.QtWidgets import QLabel

from gdviz.cli.source import notes_on
from gdviz.core.catalog.optimizers import OPTIMIZERS
from gdviz.core.catalog.views import first_views
from gdviz.core.settings.spec import RunSpec
from gdviz.explain.comparison import run_names
from gdviz.lessons import course
from gdviz.sources import Request, open_source
from gdviz.ui.theme import LIGHT


def test_each_example_of_the_gallery_opens_its_model_and_its_views(user, tmp_path):
    for title, model, hidden, degree in [
        ("A curve", "linear", None, 3),
        ("Two classes", "logistic", None, 1),
        ("Many classes", "softmax", None, 1),
        ("A network", "logistic", (4,), 1),
        ("A function", "linear", None, 1),
        ("A line", "linear", None, 1),
    ]:
        user.session.change_display(views=("weights",))
        spec = user.press("New…").press(title).run.plan.spec
        assert (spec.model, spec.hidden, spec.degree) == (model, hidden, degree)
        assert user.session.state.views == first_views(*user.scene.offer.setups) and not user.dialog()
    assert not user.press("Undo").session.experiment.spec.fits_data
    (tmp_path / "mine.csv").write_text("hours,score\n1,50\n2,61\n3,68\n")
    assert user.press("New…").press("My table…").pick_file(tmp_path / "mine.csv").run.data.rows == 3


def test_a_refused_model_and_an_empty_table_each_have_a_way_on(user):
    controls = user.central.sidebar.controls
    assert controls["model"].isVisible() and controls["hidden"].isVisible()
    assert not user.set("model", "logistic").scene.has_run
    assert "--" not in user.session.results.refusals[0]
    assert user.press("Undo the last change").run.plan.spec.model == "linear"
    user.set("model", "logistic").press("Use sample data for this model")
    assert user.run.model.examples.classes == (0, 1)
    assert "Use sample data for this model" not in [each.text() for each in user.buttons()]
    assert user.press("clear").press("Use sample data for this model").run.data.rows == 40


def test_the_window_takes_0_and_1_as_classes_and_a_command_does_not(user, tmp_path):
    path = tmp_path / "exam.csv"
    path.write_text("hours,passed\n1,0\n2,1\n3,0\n4,1\n5,1\n6,\n")
    assert user.paste(path.read_text()).run.plan.spec.model == "logistic"
    assert user.choose(user.central.sidebar.columns.target, "hours").run.plan.spec.model == "linear"
    assert user.choose(user.central.sidebar.columns.target, "passed").run.plan.spec.model == "logistic"
    assert " ".join(each.text() for each in user.panel("data").findChildren(QLabel)).count("line 7") == 1

    command = open_source(Request(str(path)))
    assert command.experiment.spec.model == "linear" and " ".join(notes_on(command)).count("line 7") == 1
    for options in ({"model": "linear"}, {"cost": "mae"}):
        assert (
            open_source(Request(str(path), options=options), in_window=True).experiment.spec.model == "linear"
        )


@pytest.mark.parametrize(
    ("line", "label"),
    [("{a},{b},{code}", -1), ("{code},{a},{b},{a}1", 0), ("{code},{a}", None), ("{a},{b},{a}1", None)],
)
def test_class_codes_without_a_header_get_the_offer_of_softmax_in_the_window(tmp_path, line, label):
    path = tmp_path / "rows.data"
    path.write_text("\n".join(line.format(a=row + 0.5, b=row**2 / 8, code=row % 3 + 1) for row in range(12)))
    opened = open_source(Request(str(path)), in_window=True)
    offered = opened.offer and (opened.offer.selection.target, opened.offer.model)
    assert offered == (None if label is None else (opened.experiment.frame.names[label], "softmax"))
    assert open_source(Request(str(path))).offer is None


def test_no_refusal_in_the_window_names_a_flag(open_window):
    user = open_window("sample:blobs", model="logistic")
    assert user.session.results.refusals[0].endswith("choose the softmax model.")


@pytest.mark.parametrize("lesson", ["optimizers", "race"])
def test_an_optimizer_keeps_its_colour_through_a_lesson(lesson):
    pairs = {
        (spec.optimizer, colour)
        for step in course()[lesson].steps
        for spec, colour in zip(step.experiment.specs, LIGHT.for_runs(step.experiment).runs, strict=False)
    }
    assert len(pairs) == len(dict(pairs)) == len(set(dict(pairs).values())) > 2


def test_the_rate_stays_in_sight_beside_a_deep_network(open_window):
    user = open_window("sample:xor", hidden=(2,) * 6, steps=1)
    assert len(user.run.plan.spec.hidden) == 6
    sidebar = user.central.sidebar
    slider = sidebar.controls["learning_rate"].slider
    assert slider.mapTo(sidebar, slider.rect().bottomLeft()).y() < sidebar.height()


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_a_run_is_named_only_by_settings_that_it_uses(optimizer):
    edited = RunSpec(optimizer="momentum", momentum=0.6, learning_rate=0.6)
    adagrad = RunSpec(optimizer="adagrad", convention="torch", epsilon=1e-3, learning_rate=1.5)
    names = run_names([edited, adagrad, RunSpec(optimizer=optimizer, learning_rate=0.1)], [None] * 3)
    assert names[0] == "Momentum, Keras, β 0.6, rate 0.6" and "β" not in names[1]
    assert ("β 0.9" in names[2]) == (optimizer in ("momentum", "nesterov"))
    assert ("ε" in names[2]) == (optimizer not in ("gd", "momentum", "nesterov")) and "auto" not in names[2]
    assert optimizer != "gd" or names[2] == "Plain descent, rate 0.1"
