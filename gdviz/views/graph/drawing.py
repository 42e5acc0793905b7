"""The marks of a graph that has been laid out: edges, nodes, their numbers, and the lines below."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.explain.graph.nodes import Node
from gdviz.views.graph.captions import Sentence, derivative
from gdviz.views.graph.layout import FONT, LINE, NUMBER_ROOM, Box, Edge, GraphLayout, Point
from gdviz.views.graph.passes import Passes
from gdviz.views.graph.text import brief, cut, factor, number, width_of
from gdviz.views.marks import SMALL, Colour, Inscription, Line, Polygons, Segments
from gdviz.views.view import Marks
from gdviz.views.viewport import Pixel, Viewport, boxes, xy

_HALF_CIRCLE = np.array([[np.sin(a), -np.cos(a)] for a in np.linspace(0, np.pi, 17)])
_EDGE: Colour = ("card", "muted", 0.45)
_TINT: Colour = ("card", "accent", 0.16)
_ALONG = (0.5, 0.38, 0.62, 0.25, 0.75)  # where on an edge its slope may stand
_LEADING = 1.3  # the distance between lines of the footer, in font sizes
_LEAST_SHRINK = 0.88  # of a footer's line, since a little smaller is better than less said
_SMALLEST_FONT = 10
_TIP_VALUES = 4  # of a group, that its tip lists


def _overlaps(one: Box, two: Box) -> bool:
    return one[0] < two[2] and two[0] < one[2] and one[1] < two[3] and two[1] < one[3]


def _crosses(start: Point, end: Point, box: Box) -> bool:
    """Tell whether a segment that runs from left to right passes through a box."""
    left = max(start[0], box[0])
    right = min(end[0], box[2])
    if left >= right:
        return False
    levels = [start[1] + (x - start[0]) / (end[0] - start[0]) * (end[1] - start[1]) for x in (left, right)]
    return min(levels) < box[3] and max(levels) > box[1]


def _around(x: float, y: float, width: float, height: float) -> Box:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def _arrowhead(route: Sequence[Point], scale: float) -> Floats:
    """Return the corners of a triangle at the end of a route."""
    start, tip = route[-2:]
    angle = math.atan2(tip[1] - start[1], tip[0] - start[0])
    along, across = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    corners = np.array([0 * along, 2.6 * across - 7 * along, -2.6 * across - 7 * along])
    return np.asarray(tip + scale * corners)


def _amount(values: Floats) -> str:
    """Write a single number, or the length of a group's vector."""
    return brief(values[0]) if len(values) == 1 else f"‖{number(math.hypot(*values), 3)}‖"


def _at(viewport: Viewport, points: Floats | Sequence[Point] | Point) -> Floats:
    return viewport.values(viewport.area[0] + np.asarray(points))


@dataclass(frozen=True)
class Footer:
    """The footer is the room for the lines under the graph."""

    size: int
    lines: int

    @classmethod
    def of(cls, viewport: Viewport, lines: int) -> "Footer":
        width, height = viewport.size.tolist()
        return cls(int(np.clip(min(width / 55, height / 24), SMALL, 16)), lines)

    @property
    def height(self) -> float:
        return _LEADING * self.size * self.lines + 2

    def marks(self, viewport: Viewport, sentences: Sequence[Sentence]) -> Marks:
        width, height = viewport.size.tolist()
        for line, sentence in enumerate(sentences):
            size = self.size if line else self.size + 1
            fitting = (form for form in sentence.forms if _LEAST_SHRINK * width_of(form, size) <= width - 4)
            at = _at(viewport, (2, height - _LEADING * self.size * (self.lines - line - 0.5)))
            text = next(fitting, sentence.forms[-1])
            yield Inscription(sentence.name, text, at, sentence.colour, size, width - 4, align=0)


@dataclass(frozen=True, eq=False)
class Drawing:
    """A drawing writes each text only where it keeps off the boxes that are `taken` so far."""

    passes: Passes
    layout: GraphLayout
    followed: str  # the parameter's node
    viewport: Viewport
    height: float  # above the footer

    @cached_property
    def _font(self) -> int:
        return int(FONT * self.layout.scale)

    @property
    def _small_font(self) -> int:
        return max(self._font - 2, _SMALLEST_FONT)

    @cached_property
    def _lit(self) -> set[str]:
        return self.passes.graph.downstream([self.followed]) if self.passes.has_turned else set()

    def _is_lit(self, edge: Edge) -> bool:
        """A lit path goes on through the weights that stand on it."""
        source = edge[0]
        return source in self._lit or self.passes.graph.nodes[source].multiplies in self._lit

    def node_at(self, pixel: Pixel) -> Node | None:
        """Return the node under the pointer. Its numbers count as part of it."""
        x, y = (pixel - self.viewport.area[0]).tolist()
        found = (name for name, box in self._rooms.items() if _overlaps(box, (x, y, x, y)))
        return self.passes.graph.nodes.get(next(found, ""))

    @cached_property
    def _rooms(self) -> dict[str, Box]:
        line = LINE * self.layout.scale
        return {
            name: (left - 2, top - line, right + 2, bottom + line)
            for name, (left, top, right, bottom) in (self.layout.weights | self.layout.nodes).items()
        }

    def marks(self) -> Marks:
        taken = [self._rooms[name] for name in self.layout.weights]
        for name in sorted(self.layout.weights, key=self.followed.__eq__):  # its frame lies on top
            yield from self._weight(self.passes.graph.nodes[name])
        yield from self._edges()
        for name, box in self.layout.nodes.items():
            yield from self._node(self.passes.graph.nodes[name], box, taken)
        yield from self._slopes(taken)
        yield from self._names(taken)
        yield from self._notes(taken)
        yield from self._colour_key(taken)

    def _edges(self) -> Marks:
        routes = self.layout.routes
        plain = [ends for edge, *ends in self._segments if not self._is_lit(edge)]
        if plain:
            ends = _at(self.viewport, np.array(plain))
            yield Segments("edges", ends[:, 0], ends[:, 1], _EDGE, 1.3)
        for (source, user), route in routes.items():
            if self._is_lit((source, user)):
                yield Line(f"path {source} → {user}", _at(self.viewport, route), "danger", 1.8)
        # An edge goes on through a weight, so only its end at a node has an arrow.
        arrows = [edge for edge in routes if edge[1] in self.layout.nodes]
        heads = np.array([_arrowhead(routes[edge], self.layout.scale) for edge in arrows])
        colours: list[Colour] = ["danger" if self._is_lit(edge) else "muted" for edge in arrows]
        yield Polygons("arrows", _at(self.viewport, heads), colours)

    def _fill(self, name: str) -> Colour:
        passes = self.passes
        if passes.asked:
            return _TINT if name == passes.asked else "card"
        return _TINT if passes.latest and name in passes.latest.names else "card"

    def _numbers(self, node: Node) -> Iterator[tuple[str, str, Colour]]:
        """Yield a node's value and gradient, each with its mark's name. A hidden one is empty."""
        passes = self.passes
        name = node.name
        yield f"value {name}", _amount(node.values) if name in passes.values else "", "ink"
        if name in passes.gradients:
            is_solved = passes.verdicts.get(name) == "right"
            yield f"gradient {name}", _amount(passes.graph.gradients[name]), "best" if is_solved else "danger"
        else:
            yield f"open {name}", "?" if name in passes.open else "", "danger"

    def _node(self, node: Node, box: Box, taken: list[Box]) -> Marks:
        left, top, right, bottom = box
        scale = self.layout.scale
        radius = (bottom - top) / 2
        x = (left + right) / 2
        y = top + radius
        arc = radius * _HALF_CIRCLE
        outline = np.vstack([arc + xy(right - radius, y), xy(left + radius, y) - arc])
        rim = "accent" if node.kind == "parameter" else "muted"
        if node.size > 1:  # a pile
            yield Polygons("pile", _at(self.viewport, outline[None] + (3, 0)), ["card"], 1, rim, 1.0)
        width = 2.4 if node.name == self.followed else 1.4
        fill = self._fill(node.name)
        yield Polygons(f"node {node.name}", _at(self.viewport, outline[None]), [fill], 1, rim, width)
        at = _at(self.viewport, (x, y))
        yield Inscription(f"symbol {node.name}", cut(node.symbol), at, "ink", self._font, right - left - 5)
        taken.append(box)
        for (name, text, colour), side in zip(self._numbers(node), (-1, 1), strict=True):
            if text:
                level = y + side * (radius + (LINE / 2 + 0.5) * scale)
                room = min(NUMBER_ROOM * scale, width_of(text, self._font) + 2)
                taken.append(_around(x, level, room + 2, self._font))
                at = _at(self.viewport, (x, level))
                yield Inscription(name, text, at, colour, self._font, room, backed=True)

    def _weight(self, node: Node) -> Marks:
        """Write a weight's value above its edge, and its gradient below. Its name goes before them."""
        left, top, right, bottom = self._rooms[node.name]
        y = (top + bottom) / 2
        rise = (LINE / 2 + 0.5) * self.layout.scale
        room = NUMBER_ROOM * self.layout.scale
        rim = "accent" if node.name == self.followed else None
        outline = _at(self.viewport, boxes(xy(left, top), xy(right, bottom)))
        yield Polygons(f"node {node.name}", outline, [self._fill(node.name)], 1, rim, 1.0)
        numbers = list(self._numbers(node))
        name_room = right - left - room - 3
        if width_of(node.symbol, self._font) <= name_room:
            at = _at(self.viewport, (left + 2, y - rise))
            yield Inscription(
                f"symbol {node.name}", node.symbol, at, "accent", self._font, name_room, align=0
            )
        elif not node.multiplies:  # a bias
            numbers[0] = (numbers[0][0], f"b {number(node.values[0], 3)}", "ink")
        for (name, text, colour), level in zip(numbers, (y - rise, y + rise), strict=True):
            if text:
                at = _at(self.viewport, (right - 2 - room / 2, level))
                yield Inscription(name, text, at, colour, self._font, room - 1)

    def _is_free(self, box: Box, taken: Sequence[Box]) -> bool:
        is_inside = min(box[:2]) >= 0 and box[2] <= self.viewport.size[0] and box[3] <= self.height
        return is_inside and not any(_overlaps(box, other) for other in taken)

    def _slopes(self, taken: list[Box]) -> Marks:
        """Write on each lit edge, where there is room, what the gradient is multiplied by."""
        nodes = self.passes.graph.nodes
        size = self._small_font
        for source, user in self.layout.routes:
            is_shown = source in self._lit and source in self.passes.gradients
            if not is_shown or {source, user} & self.layout.weights.keys():
                continue
            if (slope := nodes[user].slopes[source]).size > 1:
                continue
            for text in (f"× {factor(slope[0, 0])}", f"×{number(slope[0, 0], 3)}"):
                room = width_of(text, size)
                if box := self._beside((source, user), room + 2, size + 1, taken):
                    taken.append(box)
                    at = _at(self.viewport, ((box[0] + box[2]) / 2, (box[1] + box[3]) / 2))
                    yield Inscription(f"slope {source} → {user}", text, at, "danger", size, room, backed=True)
                    break

    @cached_property
    def _segments(self) -> list[tuple[Edge, Point, Point]]:
        return [(edge, *ends) for edge, route in self.layout.routes.items() for ends in pairwise(route)]

    def _beside(self, edge: Edge, width: float, height: float, taken: Sequence[Box]) -> Box | None:
        """Find room beside an edge for a label, where it could not be taken for another edge's.

        Only the last stretch will do, since others may share the rest.
        """
        (x1, y1), (x2, y2) = self.layout.routes[edge][-2:]
        clear = height / 2 + 2 + min(abs(y2 - y1) / max(x2 - x1, 1) * width / 2, height)
        others = [segment for segment in self._segments if segment[0] != edge]
        lit = [segment for segment in others if self._is_lit(segment[0])]
        for drop, rivals, margin in ((clear, others, 8), (0, others, 0), (-clear, others, 8), (0, lit, 0)):
            for share in _ALONG:
                middle = (x1 + share * (x2 - x1), y1 + share * (y2 - y1) + drop)
                near = _around(*middle, width, height + 2 * margin)
                box = _around(*middle, width, height)
                if self._is_free(box, taken) and not any(_crosses(a, b, near) for _edge, a, b in rivals):
                    return box
        return None

    def _names(self, taken: list[Box]) -> Marks:
        """Write before each value that has room the name by which the lines below call its node."""
        size = self._small_font
        for name, (left, top, right, _bottom) in self.layout.nodes.items():
            node = self.passes.graph.nodes[name]
            if node.kind != "operation" or node.size > 1 or name not in self.passes.values:
                continue
            text = f"{cut(name, 8)} ="
            room = width_of(text, size)
            end = (left + right - width_of(_amount(node.values), self._font)) / 2 - 3
            level = top - (LINE / 2 + 0.5) * self.layout.scale
            box = _around(end - room / 2 - 4, level, room + 8, size)  # apart from the number on its left
            if self._is_free(box, taken) and not any(_crosses(a, b, box) for _edge, a, b in self._segments):
                taken.append(box)
                at = _at(self.viewport, (end, level))
                yield Inscription(f"name {name}", text, at, "muted", size, room, align=1, backed=True)

    def _corner(self, room: float, taken: list[Box]) -> Point | None:
        """Take a free corner for a line of small text, and return its middle."""
        for x, y in product((self.viewport.size[0] - room / 2 - 2, room / 2 + 2), (7, self.height - 7)):
            if self._is_free(box := _around(x, y, room, 12), taken):
                taken.append(box)
                return x, y
        return None

    def _colour_key(self, taken: list[Box]) -> Marks:
        """Say what the colours of the numbers mean."""
        words = {"ink": "■ " + _("value"), "danger": "■ " + _("gradient")}
        widths = [width_of(text, SMALL) + 8 for text in words.values()]
        if corner := self._corner(sum(widths), taken):
            x = corner[0] - sum(widths) / 2
            for (colour, text), width in zip(words.items(), widths, strict=True):
                at = _at(self.viewport, (x, corner[1]))
                yield Inscription(f"key {colour}", text, at, colour, SMALL, width - 2, align=0, backed=True)
                x += width

    def _notes(self, taken: list[Box]) -> Marks:
        """Say in a free corner what is left out of the graph, and what ‖ ‖ means."""
        graph = self.passes.graph
        notes = [_("only the paths of {name}").format(name=cut(self.followed))] if graph.is_partial else []
        if any(node.size > 1 for node in graph.nodes.values()):
            notes.append(_("‖ ‖ is a group's length as a vector"))
        text = "; ".join(notes)
        room = width_of(text, _SMALLEST_FONT)
        if text and (corner := self._corner(room, taken)):
            at = _at(self.viewport, corner)
            yield Inscription("legend", text, at, "muted", _SMALLEST_FONT, room, backed=True)

    def tip(self, node: Node, pixel: Pixel) -> Marks:
        """Show what a node stands for, and its numbers with more digits."""

        def listed(values: Floats) -> str:
            text = ", ".join(number(value, 6) for value in values[:_TIP_VALUES])
            return text if len(values) <= _TIP_VALUES else f"{text}, …"

        graph = self.passes.graph
        lines = [cut(node.meaning, 60)] if node.meaning not in ("", node.name) else []
        if node.name in self.passes.values:
            lines.append(f"{cut(node.name)} = {listed(node.values)}")
        if node.name in self.passes.gradients:
            lines.append(f"{derivative(graph.loss.name, node.name)} = {listed(graph.gradients[node.name])}")
        if node.kind != "parameter" and node.parameters:
            lines.append(_("Parameters inside: {count}").format(count=f"{len(node.parameters):,}"))
        if not lines:
            return
        widest = max(width_of(line, SMALL) for line in lines)
        size = xy(min(widest + 12, self.viewport.size[0] - 2), 15 * len(lines) + 6)
        corner = np.maximum(np.minimum(pixel - self.viewport.area[0] + 14, self.viewport.size - size - 1), 1)
        yield Polygons("tip", _at(self.viewport, boxes(corner, corner + size)), ["window"], 1, "muted")
        for index, line in enumerate(lines):
            at = _at(self.viewport, corner + xy(6, 10.5 + 15 * index))
            yield Inscription("tip", line, at, "ink", SMALL, size[0] - 12, align=0)
