import gc
import weakref
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit

from gdviz.core.catalog.views import VIEWS
from gdviz.loops import check_log
from gdviz.views import marks, view_for
from gdviz.views.marks import Arrow, Caption, Dots, Image, Label, Polygons, Prompt, Region, Segments
from gdviz.views.viewport import xy
from tests.support import noisy
from tests.views.looking import RATE, START, STEPS, Line, Shown, scene_of


@pytest.fixture(params=range(4))
def line(request):
    return Line(request.param)


def test_fit_shows_the_rows_the_model_and_its_residuals(line):
    shown = Shown("fit", line.scene(display={"squares": True}))
    assert shown.one(Dots, "rows").points == approx(xy(line.x, line.y))
    curves = [
        shown.one(marks.Line, "best"),
        shown.one(marks.Line, "model"),
        *shown.all(marks.Line, "earlier"),
    ]
    for curve, parameters in zip(curves, [line.best, *line.path[3::-1]], strict=True):
        assert np.polyfit(*curve.points.T, 1) == approx(parameters)
    residuals = shown.one(Segments, "residuals")
    assert residuals.starts == approx(xy(line.x, line.y))
    assert residuals.ends == approx(xy(line.x, line.matrix @ line.path[3]))
    squares = shown.viewport.pixels(shown.one(Polygons, "squares").corners)
    whole = squares[shown.viewport.inside(squares, -1e-6).all(1)]
    across, up = np.ptp(whole, axis=1).T
    assert len(whole) > 10 and across == approx(up)


def test_many_rows_are_a_density_that_lies_where_they_do():
    line = Line(rows=5_000)
    image = Shown("fit", line.scene()).one(Image, "density")
    counts = np.histogram2d(line.y, line.x, image.values.shape, image.corners.T[::-1])[0]
    assert ((image.values > 0) == (counts > 0)).all() and image.values.argmax() == counts.argmax()


def test_the_boundary_is_where_the_classes_are_equally_likely():
    x, y = noisy("logistic")
    parameters = np.array([1.0, -0.5, 0.2])
    shown = Shown("fit", scene_of(x, y, step=0, model="logistic", start=tuple(parameters)))
    for which, dots in enumerate(shown.all(Dots, "rows")):
        assert dots.points == approx(x[y == which]) and dots.fill == f"class{which}"
    assert which == 1
    assert expit(shown.one(marks.Line, "model").points @ parameters[:2] + parameters[2]) == approx(0.5)
    image = shown.one(Image, "probability")
    assert [image.stops[round(image.values[at])][0] for at in ((0, -1), (-1, 0))] == ["class1", "class0"]


def test_several_features_show_predicted_against_actual():
    x, y = noisy(features=3)
    shown = Shown("fit", scene_of(x, y, step=0, start=(1.0, 2.0, 3.0, 4.0)))
    assert shown.one(Dots, "rows").points == approx(xy(y, x @ [1, 2, 3] + 4))
    across, up = shown.one(marks.Line, "guide").points.T
    assert across == approx(up)


def test_the_tangent_touches_the_cost_and_the_arrow_is_the_next_step(line):
    for parameter in (0, 1):
        shown = Shown("cost", line.scene(display={"weight": parameter}))
        here = line.path[3]
        point = [here[parameter], line.cost(here)]
        across, costs = shown.one(marks.Line, "cost").points.T
        assert costs == approx(line.cost(here + np.outer(across - point[0], np.eye(2)[parameter])))
        assert shown.one(Dots, "now").points == approx(point)
        tangent = shown.one(marks.Line, "tangent").points
        assert tangent.mean(0) == approx(point)
        assert np.polyfit(*tangent.T, 1)[0] == approx(line.gradient(here)[parameter])
        arrow = shown.one(Arrow, "future step")
        assert arrow.start == approx(point)
        assert arrow.end - arrow.start == approx([-RATE * line.gradient(here)[parameter], 0])
        assert shown.one((Dots, marks.Line), "best").points[..., 1] == approx(line.cost(line.best))
        assert shown.one(Dots, "earlier").points[:, 1] == approx(line.cost(line.path[:3]))


def test_the_ternary_bracket_holds_the_best_weight(line):
    shown = Shown("cost", line.scene(bias=False, start=(-1.0,), display={"ternary": True}))
    bracket = shown.one(Polygons, "bracket").corners[0, :, 0]
    assert bracket.min() < line.x @ line.y / (line.x @ line.x) < bracket.max()
    weights, costs = shown.one(Dots, "probes").points.T
    assert costs == approx(line.cost(xy(weights, 0)))


def test_loss_shows_each_runs_cost_so_far(line):
    shown = Shown("loss", line.scene(pinned=[{"learning_rate": 0.02}]))
    pinned, main = shown.all(marks.Line, "cost")
    assert main.points == approx(xy(range(4), line.cost(line.path[:4])))
    assert pinned.points[:, 1] == approx(line.cost(line.descend(START, 0.02, 3)))
    assert (main.colour, pinned.colour) == ("run0", "run1") and pinned.dashes != main.dashes
    assert shown.all(marks.Line, "future cost")[1].points[:, 1] == approx(line.cost(line.path))
    assert shown.one(marks.Line, "best").points[:, 1] == approx(line.cost(line.best))
    _upright, dot, label = shown.view.hover(shown.scene, shown.viewport, shown.pixel(7.2, 1))
    assert dot.points == approx([7, line.cost(line.path[7])]) and "step 7" in label.text


def test_a_checked_log_is_drawn_over_the_loss():
    line = Line()
    scene = line.scene()
    costs = line.cost(line.path[:8])
    log = "step,cost\n" + "".join(f"{step},{cost:.9f}\n" for step, cost in enumerate(costs))
    check = check_log(scene.results.data, scene.results.experiment.spec, log)
    assert Shown("loss", replace(scene, check=check)).one(Dots, "log").points == approx(xy(range(8), costs))


def test_the_map_has_level_contours_the_path_and_a_downhill_arrow(line):
    shown = Shown("map", line.scene())
    contours = [line.cost(mark.points) for mark in shown.all(marks.Line, "contour")]
    assert len(contours) > 5 and all(costs == approx(costs[0]) for costs in contours)
    assert len(shown.all(Region, "band")) == len(contours) + 1
    assert shown.one(marks.Line, "path").points == approx(line.path[:4])
    assert shown.one(marks.Line, "future path").points == approx(line.path)
    assert shown.one(Dots, "best").points == approx(line.best)
    assert shown.one(Arrow, "future step").end == approx(line.path[4])
    arrow = shown.one(Arrow, "downhill")
    direction = arrow.end - arrow.start
    gradient = line.gradient(line.path[3])
    assert direction / np.hypot(*direction) == approx(-gradient / np.hypot(*gradient))
    assert shown.viewport.distance(arrow.end, shown.pixel(*arrow.start)) == approx(44)


def test_the_surface_is_the_path_from_above_and_the_cost_from_the_side(line):
    def path(tilt):
        shown = Shown("surface", line.scene(step=9, display={"turn": 0.0, "tilt": tilt}))
        assert shown.one(Polygons, "surface").corners.shape == (24 * 24, 4, 2)
        return shown.one(marks.Line, "path").points.T

    for seen, true in [
        *zip(path(90.0), line.path[:10].T, strict=True),
        (path(0.0)[1], line.cost(line.path[:10])),
    ]:
        assert np.corrcoef(seen, true)[0, 1] == approx(1)


def test_weights_go_to_their_best_values(line):
    shown = Shown("weights", line.scene())
    for parameter in (0, 1):
        assert shown.all(marks.Line, "path")[parameter].points == approx(
            xy(range(4), line.path[:4, parameter])
        )
        assert shown.all(marks.Line, "future path")[parameter].points[:, 1] == approx(line.path[:, parameter])
        assert shown.all(marks.Line, "best")[parameter].points[:, 1] == approx(line.best[parameter])
    assert [label.text for label in shown.all(Label, "path")] == ["W", "b"]


def test_the_sweep_shows_final_costs_and_the_limit(line):
    shown = Shown("sweep", line.scene(sweep="rates"))
    limit = 1 / np.linalg.eigvalsh(line.matrix.T @ line.matrix / len(line.y))[-1]
    assert shown.one(marks.Line, "limit").points[:, 0] == approx(limit)
    assert shown.one(Polygons, "limit passed").corners[..., 0].min() == approx(limit)
    for rate, cost in shown.one(marks.Line, "future cost").points[::25]:
        assert rate > limit or cost == approx(line.cost(line.descend(START, rate)[STEPS]))
    assert shown.one(Dots, "now").points[0] == RATE


def test_the_heat_map_turns_red_beyond_the_limit_of_each_momentum():
    line = Line()
    shown = Shown("sweep", line.scene(sweep="rates", display={"heat_map": True}))
    curvature = 2 * np.linalg.eigvalsh(line.matrix.T @ line.matrix / len(line.y))[-1]
    limits, momenta = shown.one(marks.Line, "limit").points.T
    assert limits == approx(2 * (1 + momenta) / curvature)
    values = shown.one(Image, "future cost").values
    shares = shown.scene.sweep.rates / limits[:, None]
    assert set(values[shares > 1.3]) == {2} and values[0, shares[0] < 0.9].max() <= 1


def test_every_start_in_a_bowl_is_green():
    line = Line()
    shown = Shown("basins", line.scene(sweep="starts", steps=300))
    image = shown.one(Image, "future valleys")
    assert {image.stops[int(value)][0] for value in image.values.flat} == {("card", "best", 0.6)}
    assert "100%" in shown.one(Caption, "future share").text
    assert shown.one(marks.Line, "path").points == approx(line.path[:4])


def test_a_view_with_nothing_to_show_says_what_to_do():
    shown = Shown("map", Line().scene(bias=False, start=(0.0,)))
    assert "Fit a bias" in shown.one(Prompt, "message").text


def test_caches_end_with_their_view():
    scene = Line().scene()
    views = [Shown(name, scene).view for name in VIEWS]
    assert view_for("fit", scene, views[0]) is views[0]
    kept = [weakref.ref(each) for each in (scene.run, scene.results)]
    del scene, views
    gc.collect()
    assert [each() for each in kept] == [None, None]
