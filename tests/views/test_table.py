"""A view is one definition: a row of the table, and the class that the row names."""

from dataclasses import replace
from pkgutil import resolve_name

import pytest
from PIL import Image, ImageColor

from gdviz.cli import main
from gdviz.core.catalog.views import VIEWS, ViewInfo, classes, first_views
from gdviz.core.display import Display, offer_of
from gdviz.core.settings.spec import RunSpec
from gdviz.state.available_views import chosen_views, offered_views, wanted_sweeps
from gdviz.ui.theme import LIGHT
from gdviz.views.axes import Axes, Axis
from gdviz.views.marks import Image as Picture
from gdviz.views.marks import Prompt
from gdviz.views.view import View
from gdviz.views.viewport import xy
from tests.views.looking import Line, Shown

RED = ImageColor.getrgb(LIGHT.danger)


class SwatchView(View):
    """It fills its frame with one colour."""

    def axes(self, scene):
        return Axes(Axis("across", 0, 1), Axis("up", 0, 1))

    def foreground(self, scene, viewport):
        yield Picture("swatch", xy([0, 0], [0, 0]), (("danger", 1.0), ("danger", 1.0)), viewport.ranges)


SWATCH = ViewInfo("swatch", "Swatch", "One colour.", f"{__name__}:SwatchView", needs=(classes,))


@pytest.fixture(autouse=True)
def swatch(monkeypatch):
    monkeypatch.setitem(VIEWS, SWATCH.name, SWATCH)


def middle_of(path):
    with Image.open(path) as picture:
        return picture.convert("RGB").getpixel((picture.width // 2, picture.height // 2))


def test_a_new_view_is_in_the_menu_and_is_drawn_saved_and_reopened(open_window, tmp_path):
    user = open_window("sample:classes", steps=5).menu("View", "Views", "More", "Swatch")
    user.plot("swatch").grab().save(str(tmp_path / "card.png"))
    assert middle_of(tmp_path / "card.png") == RED
    assert user.plot("swatch").parent().accessibleName() == "Swatch. One colour."
    user.keys("Ctrl+S").pick_file(tmp_path / "saved.gdviz")
    assert isinstance(open_window(tmp_path / "saved.gdviz").plot("swatch").view, SwatchView)


def test_the_command_line_exports_a_new_view(qapp, tmp_path):
    path = tmp_path / "swatch.png"
    assert main(["export", "sample:classes", "--steps", "5", "--view", "swatch", "-o", str(path)]) == 0
    assert middle_of(path) == RED


def test_a_new_view_is_refused_where_its_needs_are_not_met():
    assert "swatch" not in offered_views(RunSpec())
    assert "is for classes" in Shown("swatch", Line().scene()).one(Prompt, "message").text
    assert chosen_views(Display(("swatch", "loss")), RunSpec()) == ("fit", "loss")


def test_a_row_says_whether_its_view_needs_a_sweep(monkeypatch):
    monkeypatch.setitem(VIEWS, "swatch", replace(SWATCH, needs=(), sweep="sweep"))
    assert list(wanted_sweeps(("swatch",), Line().scene().results, Display())) == ["sweep"]


@pytest.mark.parametrize("name", ["sweep", "basins", "choose"])
def test_a_view_of_endings_is_blank_and_is_not_computed_while_the_answers_are_hidden(name):
    scene = Line().scene(display={"hide_answers": True})
    assert "how runs end" in Shown(name, scene).one(Prompt, "message").text
    assert not wanted_sweeps((name,), scene.results, scene.display)


def test_the_menu_is_grouped_says_what_each_view_shows_and_fits_a_small_screen(open_window):
    user = open_window("sample:xor", steps=5)
    title = next(button for button in user.buttons() if button.text() == "Fit ▾")
    menu = title.menu()
    menu.aboutToShow.emit()
    *entries, more = [action for action in menu.actions() if action.text()]
    assert [action.text() for action in entries if not action.isEnabled()] == [
        "Training",
        "The shape of the cost",
        "Classification",
        "Inside the model",
    ]
    listed = dict(action.text().split("\t") for action in entries if action.isEnabled())
    assert {"Back-propagation", "Threshold and ROC"} <= listed.keys() and all(listed.values())
    assert more.menu().actions()[0].text().startswith("Rate sweep")
    assert menu.sizeHint().width() < 800 and menu.sizeHint().height() < 650


@pytest.mark.parametrize("name", VIEWS)
def test_every_row_finds_its_class_and_its_stand_in(name):
    assert callable(resolve_name(VIEWS[name].drawn_by))
    assert VIEWS[name].stand_in in ("", *VIEWS)


@pytest.mark.parametrize(
    "options, views",
    [
        ({}, "fit cost loss map"),
        ({"model": "wave"}, "fit cost loss map"),
        ({"model": "logistic"}, "fit cost loss threshold"),
        ({"model": "softmax"}, "fit softmax loss confusion"),
        ({"model": "softmax", "hidden": (3,)}, "fit network loss last_layer"),
        ({"hidden": (3, 3, 3)}, "fit network loss gradients"),
        ({"hypothesis": "a*x", "hidden": (3,)}, "fit cost loss map"),
        ({"function": "x^2"}, "cost loss"),
        ({"function": "x^2 + y^2"}, "map loss surface cost"),
        ({"function": "x^2 + y^2 + z^2"}, "cost loss weights map"),
    ],
)
def test_each_model_opens_with_views_that_it_offers(options, views):
    spec = RunSpec(**options)
    assert first_views(*offer_of(spec).setups) == tuple(views.split())
    assert set(views.split()) <= set(offered_views(spec))
