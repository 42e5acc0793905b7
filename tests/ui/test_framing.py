from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image, ImageSequence

from gdviz.cli import main
from gdviz.core.display import Display, Look
from gdviz.core.experiment import first_points
from gdviz.files.experiment_file import save
from gdviz.ui.export.figure import Figure
from gdviz.ui.export.framing import Framing
from gdviz.ui.legend import Legend
from gdviz.ui.plot.lettering import text_width
from gdviz.views.axes import Axes, Axis
from gdviz.views.marks import SMALL

pytestmark = pytest.mark.usefixtures("qapp")


def export(path, *flags, source="sample:line"):
    return main(["export", str(source), "--steps", "300", "--size", "480x270", "-o", str(path), *flags])


@pytest.mark.parametrize("seed", range(20))
def test_typed_ranges_are_exact_and_equal_axes_equal(seed):
    random = np.random.default_rng(seed)
    low = random.normal(size=2)
    high = low + random.uniform(1, 9, 2)
    framing = Framing(equal_axes=True, xlim=f"{low[0]},{high[0]}", ylim=f"{low[1]},{high[1]}")
    viewport = framing.viewport(framing.applied(Axes(Axis("x", 0, 1), Axis("y", 0, 1))), 560, 300)
    assert_allclose(viewport.ranges, [low, high], atol=1e-9)
    assert_allclose(*viewport.size / (high - low))


@pytest.mark.parametrize(
    "flags",
    [
        "--title=A",
        "--xlim -1,3",
        "--ylim 0,50",
        "--equal-axes",
        "--xlabel=A",
        "--rename x=A",
        "--hide-answers",
    ],
)
def test_each_flag_changes_the_picture(tmp_path, flags):
    assert export(tmp_path / "a.png", "--view", "fit", "--step", "1") == 0
    assert export(tmp_path / "b.png", "--view", "fit", "--step", "1", *flags.split()) == 0
    assert (tmp_path / "a.png").read_bytes() != (tmp_path / "b.png").read_bytes()


@pytest.mark.parametrize(
    ("name", "flags", "words"),
    [
        ("a.png", "--xlim 0,1", "one view"),
        ("a.png", "--view fit --xlim 1", "two numbers"),
        ("a.png", "--view fit --xlim nan,1", "two numbers"),
        ("a.png", "--view fit --xlim 2,1", "lower number"),
        ("a.png", "--view gradients --ylim 0,1", "logarithmic"),
        ("a.png", "--view surface --ylim 0,1", "no flat axes"),
        ("a.png", "--to-step 0", "--step"),
        ("a.png", "--rename x", "OLD=NEW"),
        ("a.gif", "--from-step 5 --to-step 2", "Swap"),
        ("a.gif", "--to-step 301", "ends at step 300"),
    ],
)
def test_a_framing_that_cannot_be_drawn_is_refused(tmp_path, capsys, name, flags, words):
    assert export(tmp_path / name, *flags.split()) == 2
    assert words in capsys.readouterr().err
    assert not (tmp_path / name).exists()


def test_a_gif_has_the_steps_that_were_asked_for_on_white_paper(tmp_path, monkeypatch):
    steps = []
    image = Figure.image
    monkeypatch.setattr(Figure, "image", lambda figure: steps.append(figure.scene.step) or image(figure))
    assert export(tmp_path / "a.gif", "--view", "map", "--from-step", "200", "--to-step", "206") == 0
    assert set(steps) == set(range(200, 207))
    with Image.open(tmp_path / "a.gif") as video:
        corners = [frame.convert("RGB").getpixel((0, 0)) for frame in ImageSequence.Iterator(video)]
    assert corners == [(255, 255, 255)] * 7


def test_an_export_shows_the_saved_views(tmp_path):
    save(tmp_path / "a.gdviz", first_points(), 2, look=Look(replace(Display(), views=("loss",))))
    save(tmp_path / "b.gdviz", first_points(), 2)
    export(tmp_path / "a.png", source=tmp_path / "a.gdviz")
    export(tmp_path / "b.png", "--view", "loss", source=tmp_path / "b.gdviz")
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()


@pytest.mark.parametrize("seed", range(20))
def test_a_legend_reads_in_order_and_fits(seed):
    random = np.random.default_rng(seed)
    width = random.uniform(150, 1200)
    legend = Legend(["n" * size for size in random.integers(1, 60, 8)], width)
    assert all(one[::-1] < two[::-1] for one, two in pairwise(legend.places))
    for name, (x, y) in zip(legend.names, legend.places, strict=True):
        assert x + 30 + text_width(name, SMALL) <= width + 1
        assert y < legend.height
