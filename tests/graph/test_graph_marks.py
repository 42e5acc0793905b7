"""What the Graph view draws."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from gdviz.core.i18n import set_language
from gdviz.ui.plot.lettering import text_width
from gdviz.views import view_for
from gdviz.views.axes import BLANK
from gdviz.views.marks import Inscription, Line, Polygons, Prompt
from gdviz.views.viewport import Viewport
from tests.graph.cases import ALL, FITTED, computation_of, scene_for, scene_named, short_id, some_parameters
from tests.views.looking import Shown

QUARTER = (526, 238)  # of a 1366 × 768 window
SIZES = (QUARTER, (343, 134), (400, 270), (1070, 542))


class Seen(Shown):
    view = None  # kept with its caches, as on the screen

    def __init__(self, scene, size=QUARTER, **display):
        self.scene = replace(scene, display=replace(scene.display, **display))
        Seen.view = view_for("graph", self.scene, Seen.view)
        self.viewport = Viewport(BLANK, *size, live=True)
        self.backdrop = []
        self.foreground = list(self.view.foreground(self.scene, self.viewport))
        self.texts = {m.name: m.text for m in self.foreground if isinstance(m, Inscription)}
        self.passes = self.view.drawing(self.scene, self.viewport).passes

    def of(self, kind):
        return {
            name.partition(" ")[2]: text for name, text in self.texts.items() if name.startswith(kind + " ")
        }

    def middle(self, node):
        return self.one(Polygons, f"node {node}").corners[0].mean(0)


def ng():
    return scene_for([2], [1], 0, cost="half-mse", start=[-2, 8])


def worked_out(text):
    text = re.sub(r" from \d+ more", "", text).replace("×", "*").replace("−", "-")
    return eval(text, {"__builtins__": {}})


def test_andrew_ngs_case_is_the_sketch():
    seen = Seen(ng())
    assert list(seen.of("symbol").values()) == ["x", "W", "×", "b", "+", "y", "−", "e²/2"]
    assert list(seen.of("value").values()) == ["2", "−2", "−4", "8", "4", "1", "3", "4.5"]
    assert seen.of("gradient") == {"W": "6", "x·W": "3", "b": "3", "H": "3", "e": "3", "cost": "1"}
    assert seen.of("slope") == {"W → x·W": "× 2", "x·W → H": "× 1", "H → e": "× 1", "e → cost": "× 3"}
    assert {m.name[5:] for m in seen.foreground if isinstance(m, Line)} == set(seen.of("slope"))
    assert seen.texts["chain"] == "∂cost/∂W = 1 × 3 × 1 × 1 × 2 = 6"
    assert seen.texts["nudge"].startswith("Raise W by 0.001, and the cost rises by 0.006002.")
    for upper, lower in (("x", "W"), ("x·W", "b"), ("H", "y")):
        assert seen.middle(upper)[0] == pytest.approx(seen.middle(lower)[0])
        assert seen.middle(upper)[1] > seen.middle(lower)[1]


@pytest.mark.parametrize("name", ["2-2-1", "2-2-1-number"])
def test_a_small_network_is_whole_in_a_quarter_of_the_window(name):
    scene = scene_named(name)
    for size in (QUARTER, (526, 226)):  # also under a legend of runs
        seen = Seen(scene, size)
        assert set(seen.of("gradient")) >= set(scene.run.objective.names)
        assert min(m.size for m in seen.foreground if isinstance(m, Inscription)) >= 10


@pytest.mark.usefixtures("qapp")
@pytest.mark.parametrize("name", ALL, ids=short_id)
def test_no_text_overlaps_or_leaves_the_plot(name):
    scene = scene_named(name)
    for size, language in zip(SIZES, ("en", "en", "ko", "en"), strict=True):
        set_language(language)
        for weight in some_parameters(scene, 3):
            seen = Seen(scene, size, weight=weight)
            assert not seen.all(Prompt, "message")
            boxes = []
            for mark in (m for m in seen.foreground if isinstance(m, Inscription)):
                wanted = text_width(mark.text, mark.size)
                width = min(wanted, mark.room)
                assert mark.size * width / wanted > 7, mark.text
                corner = seen.viewport.pixels(mark.at) - (mark.align * width, mark.size / 2)
                boxes.append((np.array([corner, corner + np.array([width, mark.size])]), mark.name))
                assert seen.viewport.inside(boxes[-1][0], 0.01).all(), mark.name
            for (one, first), (two, second) in combinations(boxes, 2):
                assert (np.minimum(one[1], two[1]) <= np.maximum(one[0], two[0])).any(), (first, second)


@pytest.mark.parametrize("name", ALL, ids=short_id)
def test_the_written_chain_rule_can_be_typed_into_a_calculator(name):
    scene = scene_named(name)
    for size in SIZES:
        for weight in some_parameters(scene, 3):
            seen = Seen(scene, size, weight=weight)
            graph = computation_of(scene, 0, weight).foldings()[0]()
            gradient = graph.gradients[graph.node_of(weight).name][0]
            *sides, result = seen.texts["chain"].split(" = ")[1:]
            assert worked_out(result) == pytest.approx(gradient, rel=5e-3, abs=1e-12)
            for side in sides:
                size_of_terms = worked_out(re.sub(r"(?<!e)−", "+", side))
                assert worked_out(side) == pytest.approx(gradient, abs=0.02 * size_of_terms + 1e-12)


@pytest.mark.parametrize("name", FITTED)
def test_it_says_that_it_is_one_rows_loss_and_what_the_step_uses(name):
    scene = scene_named(name)
    seen = Seen(scene, SIZES[-1], weight=0)
    text = seen.texts["step"]
    spec = scene.run.plan.spec
    assert text.startswith("One row's loss.")
    assert seen.texts["chain"].startswith("∂loss")
    assert worked_out(text.split(" = ")[-1]) == pytest.approx(
        scene.run.trace.gradient[scene.now, 0], rel=5e-3
    )
    assert ("penalty" in text) == bool(spec.l2)
    assert ("mean" in text) <= (spec.cost != "sse")
    assert (spec.scale == "none") == (seen.view.note(scene).count(",") == 1)


@pytest.mark.parametrize("scale", ["standard", "minmax", "whiten"])
@pytest.mark.parametrize("hidden", [None, [2]])
def test_a_row_has_its_own_values_and_the_scaling_is_a_step(scale, hidden):
    x = np.array([[0, 0], [0, 3], [2, 0], [2, 3]])
    scene = scene_for(x, [0, 1, 1, 0], model="logistic", hidden=hidden, scale=scale)
    for row, given in enumerate(x):
        values = Seen(scene, SIZES[-1], graph_row=row).of("value")
        assert [worked_out(values[name]) for name in ("x₁", "x₂")] == given.tolist()
        scaled = [worked_out(values[name]) for name in ("x₁′", "x₂′")]
        if scale != "whiten":
            assert scaled == pytest.approx(given / (2, 3) if scale == "minmax" else given / (1, 1.5) - 1)
    assert "move" in Seen(scene, graph_moves=1).texts


def test_a_weight_stands_on_its_edge_and_every_arrow_points_forward():
    seen = Seen(scene_named("2-2-1"))
    layout = seen.view.drawing(seen.scene, seen.viewport).layout
    for source, weight, unit in (("x₂", "W1[2,1]", "z₁⁽¹⁾"), ("h₂⁽¹⁾", "W2[2,1]", "z⁽²⁾")):
        assert layout.routes[source, weight][-1] == pytest.approx(layout.routes[weight, unit][0])
        assert (source, unit) not in layout.routes
    corners = seen.one(Polygons, "arrows").corners
    assert (corners[:, 0, 0] > corners[:, 1:, 0].mean(1)).all()


def test_rounding_noise_is_shown_as_0_and_a_small_number_is_not():
    values = Seen(scene_for([3], [0.3], 0, cost="half-mse", start=[0.1, 0])).of("value")
    assert (values["e"], values["cost"]) == ("0", "0")
    assert Seen(scene_for([3], [0], 0, start=[1e-20, 0])).of("value")["e"] == "3e−20"


def test_a_row_outside_the_batch_is_said_to_be():
    scene = scene_named("sum-in-batches")
    scene = replace(scene, step=0)
    batch = scene.run.plan.batch_at(0)
    for row in range(9):
        text = Seen(scene, SIZES[-1], graph_row=row).texts["step"]
        assert f"the sum over 4 rows ({'the batch' if row in batch else 'a batch without it'})" in text


def test_test_rows_are_passed_over():
    scene = scene_named("huber")
    train = scene.run.model.examples.train
    for wanted in (*range(20), 10**30):
        seen = Seen(scene, graph_row=wanted)
        row = int(re.match(r"row (\d+)", seen.view.note(seen.scene))[1]) - 1
        assert row == min([*(place for place in train.index if place >= wanted), train.index[-1]])
        assert worked_out(seen.of("value")["y"]) == pytest.approx(scene.results.data.y[row], rel=5e-3)


@pytest.mark.parametrize("name", ALL, ids=short_id)
def test_stepping_shows_nothing_before_what_it_is_made_of(name):
    scene = scene_named(name)
    graph = Seen(scene).passes.graph
    counts = []
    for moves in range(len(graph.moves) + 1):
        seen = Seen(scene, graph_moves=moves)
        values = set(seen.of("value"))
        gradients = set(seen.of("gradient"))
        assert all(values >= set(graph.nodes[node].slopes) for node in values)
        assert all(gradients >= set(graph.users[node]) and values == set(graph.nodes) for node in gradients)
        counts.append(len(values) + len(gradients))
    assert (np.diff(counts) > 0).all()
    assert seen.of("gradient") == Seen(scene).of("gradient")


@pytest.mark.parametrize("name", ALL, ids=short_id)
def test_hidden_gradients_can_all_be_filled_in(name):
    seen = Seen(scene_named(name), hide_answers=True)
    graph = seen.passes.graph
    assert not {"chain", "nudge"} & set(seen.texts)
    assert not re.search(r"= [−\d.e]+$", seen.texts.get("step", ""))
    while asked := seen.passes.asked:
        assert seen.of("open")[asked] == "?"
        assert asked not in seen.of("gradient")
        assert set(seen.of("gradient")) >= set(graph.users[asked])
        assert not any(edge.startswith(f"{asked} →") for edge in seen.of("slope"))
        tip = seen.view.hover(seen.scene, seen.viewport, seen.pixel(*seen.middle(asked)))
        assert not any("∂" in mark.text for mark in tip if isinstance(mark, Inscription))
        gradient = graph.gradients[asked][0]
        wrong = Seen(seen.scene, **seen.passes.answered(3 * gradient + 1))
        assert wrong.texts["verdict"].startswith("Not ")
        assert wrong.passes.asked == asked
        seen = Seen(wrong.scene, **wrong.passes.answered(float(f"{gradient:.3g}")))
        assert seen.texts["verdict"].startswith("Right: ")
    assert set(seen.of("gradient")) == set(graph.gradients)


def test_a_click_follows_a_weight_or_the_next_one_in_a_pile():
    seen = Seen(scene_named("2-2-1"))
    for place, name in enumerate(seen.scene.run.objective.names):
        assert seen.click(*seen.middle(name)).display.weight == place
    folded = Seen(scene_named("2-8-8-1"), weight=0)
    assert folded.click(*folded.middle("z⁽²⁾")).display.weight == 24
    assert seen.gesture("click", *seen.middle("y")) is None


def test_a_run_that_blew_up_and_a_tiny_plot_are_drawn():
    scene = scene_for([1e3, 2e3], [1, 2], 500, learning_rate=10.0, steps=500)
    assert "e" in Seen(scene).of("value")["loss"]
    (prompt,) = view_for("graph", scene).foreground(scene, Viewport(BLANK, 120, 60))
    assert "Enlarge" in prompt.text


def test_a_learners_own_step_is_not_put_down_to_the_rows():
    scene = scene_named("line")
    results = replace(scene.results, watched=object())
    text = Seen(replace(scene, results=results)).texts["step"]
    assert text == "One row's loss. Your loop may compute its gradient otherwise."
