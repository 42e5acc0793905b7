"""Where a graph's nodes stand: in columns from left to right, each with room for its numbers."""

from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from math import copysign, inf
from statistics import fmean
from typing import NamedTuple

from gdviz.explain.graph.nodes import Graph
from gdviz.views.graph.text import cut, width_of

# Pixels, before the layout's scale.
FONT = 11
RADIUS = 12
LINE = 13
NUMBER_ROOM = 48
_LANE = 9  # for an edge that passes through a column
_ROW_GAP = 2
_LEAST_GAP = 5
_FAN = 26  # before a column of weights, where the edges to several units cross
_EASY_GAP = 26  # between columns, where there is a choice
_WIDEST_GAP = 75  # wider columns would no longer read as one picture
_AIRY = 1.45  # times the least height, where there is a choice
_MOST_STRETCH = 1.3  # of the spaces between rows, to fill the height
_SMALLEST = 0.91  # the scale at which the font is 10 pixels, the least that can be read
_LARGEST = 1.6
_MOST_NODES = 110  # no screen has room for more
_STEEPEST_PORT = 0.55  # an edge that met its node more steeply would cross the numbers
Edge = tuple[str, str]  # a source and its user
Point = tuple[float, float]
Box = tuple[float, float, float, float]  # left, top, right, bottom


class _Shape(NamedTuple):
    """A shape is all that the layout knows of a node. It has no numbers, so it holds still during Play."""

    name: str
    symbol: str
    sources: tuple[str, ...]
    has_gradient: bool
    is_weight: bool  # of a unit; it stands on the edge from its source, and a bias has no source


@dataclass(eq=False)
class _Cell:
    """A cell is a node's room in its column. One without a name is an edge's."""

    name: str
    half: float = 0.0  # of the node's width
    above: float = _LANE / 2
    below: float = _LANE / 2
    is_weight: bool = False
    users: list[tuple["_Cell", float]] = field(default_factory=list)  # each with this one's turn there
    x: float = 0.0
    y: float = 0.0


@dataclass(frozen=True)
class GraphLayout:
    """Its boxes and routes are in pixels from the top left of its room."""

    scale: float
    nodes: dict[str, Box]
    weights: dict[str, Box]  # their stretches of edge, which have no height
    routes: dict[Edge, tuple[Point, ...]]


def laid_out(graph: Graph, width: float, height: float) -> GraphLayout | None:
    """Lay a graph out in layers, as Sugiyama's method does. Return None if it does not fit."""
    if len(graph.nodes) > _MOST_NODES:
        return None
    named = _layout(_shapes(graph, names_weights=True), width, height)
    return named or _layout(_shapes(graph, names_weights=False), width, height)


def _shapes(graph: Graph, *, names_weights: bool) -> tuple[_Shape, ...]:
    """An edge that has a weight on it becomes two: from its source to the weight, and on to the unit."""
    shapes = []
    for name, node in graph.nodes.items():
        is_weight = node.kind == "parameter" and bool(node.layer)
        weighted = {graph.nodes[source].multiplies for source in node.slopes}
        sources = [source for source in node.slopes if source not in weighted]
        if node.multiplies in graph.nodes:
            sources = [node.multiplies]
        symbol = cut(node.symbol) if names_weights or not is_weight else ""
        shapes.append(_Shape(name, symbol, tuple(sources), name in graph.gradients, is_weight))
    return tuple(shapes)


@lru_cache(maxsize=32)
def _layout(shapes: tuple[_Shape, ...], width: float, height: float) -> GraphLayout | None:
    columns, ways = _columns(shapes)
    fans = [
        _FAN if any(cell.is_weight for cell in column) and len(after) > 1 else 0
        for column, after in pairwise([*columns, []])
    ]
    widths = [
        max(NUMBER_ROOM, *(2 * cell.half + 2 for cell in column)) + fan
        for column, fan in zip(columns, fans, strict=True)
    ]
    gaps = len(columns) - 1
    tallest = max(sum(cell.above + cell.below + _ROW_GAP for cell in column) for column in columns)
    largest = min(width / (sum(widths) + gaps * _LEAST_GAP), height / tallest, _LARGEST)
    if largest < _SMALLEST:
        return None
    top, bottom = _arrange(columns)
    easy = min(width / (sum(widths) + gaps * _EASY_GAP), height / max(bottom - top, _AIRY * tallest))
    scale = min(max(easy, 1.0), largest)
    _fit_height(columns, top, bottom, height / scale)
    gap = min((width / scale - sum(widths)) / max(gaps, 1), _WIDEST_GAP)
    left = (width / scale - sum(widths) - gaps * gap) / 2
    for column, room, fan in zip(columns, widths, fans, strict=True):
        for cell in column:
            cell.x = left + (fan + room) / 2
            if cell.is_weight or not cell.name:
                cell.half = (room - fan) / 2
        left += room + gap
    return _scaled(columns, ways, scale)


def _cell(shape: _Shape) -> _Cell:
    if shape.is_weight:
        half = (width_of(shape.symbol, FONT) + NUMBER_ROOM) / 2 - 1
        return _Cell(shape.name, half, LINE + 1, LINE + 1, is_weight=True)
    half = max(RADIUS, width_of(shape.symbol, FONT) / 2 + 4)
    return _Cell(shape.name, half, RADIUS + LINE, RADIUS + LINE if shape.has_gradient else RADIUS)


def _columns(shapes: tuple[_Shape, ...]) -> tuple[list[list[_Cell]], dict[Edge, list[_Cell]]]:
    """Return the columns, with each node as far right as it can be, and the cells along each edge."""
    sources = {shape.name: shape.sources for shape in shapes}
    depths = dict.fromkeys(sources, 0)
    for name in reversed(sources):
        for source in sources[name]:
            depths[source] = max(depths[source], depths[name] + 1)
    columns: list[list[_Cell]] = [[] for _depth in range(max(depths.values()) + 1)]
    cells: dict[tuple[str, int], _Cell] = {}
    for shape in shapes:
        cell = _cell(shape)
        cells[shape.name, depths[shape.name]] = cell
        columns[depths[shape.name]].append(cell)
    ways = {}
    for name, own in sources.items():
        user = cells[name, depths[name]]
        for turn, source in enumerate(own):
            way = [user]
            for depth in range(depths[name] + 1, depths[source] + 1):
                if (source, depth) not in cells:
                    cells[source, depth] = _Cell("")
                    columns[depth].append(cells[source, depth])
                cell = cells[source, depth]
                if not any(known is way[-1] for known, _turn in cell.users):
                    cell.users.append((way[-1], turn - (len(own) - 1) / 2 if way[-1] is user else 0))
                way.append(cell)
            ways[source, name] = way[::-1]
    return columns[::-1], ways


def _spread(column: list[_Cell], top: float = -inf, bottom: float = inf) -> None:
    """Move a column's cells as little as keeps them apart, by pooling adjacent violators."""
    offsets = []
    total = 0.0
    for cell in column:
        offsets.append(total + cell.above)
        total += cell.above + cell.below + _ROW_GAP
    pools: list[list[float]] = []
    for cell, offset in zip(column, offsets, strict=True):
        pools.append([cell.y - offset])
        while len(pools) > 1 and fmean(pools[-2]) > fmean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    starts = [min(max(fmean(pool), top), bottom - total) for pool in pools for _member in pool]
    for cell, start, offset in zip(column, starts, offsets, strict=True):
        cell.y = start + offset


def _arrange(columns: list[list[_Cell]]) -> tuple[float, float]:
    """Put each cell near its users, in the order of their operands. Return the top and the bottom."""
    for column in columns[-2::-1]:
        for cell in column:
            cell.y = fmean(user.y + turn for user, turn in cell.users)
        column.sort(key=lambda cell: cell.y)
        _spread(column)
    cells = [cell for column in columns for cell in column]
    return min(cell.y - cell.above for cell in cells), max(cell.y + cell.below for cell in cells)


def _fit_height(columns: list[list[_Cell]], top: float, bottom: float, height: float) -> None:
    """Centre the cells in the height, and stretch or squeeze the spaces between them."""
    levels = [cell.y for column in columns for cell in column]
    span = max(levels) - min(levels)
    stretch = min(1 + (height - 4 - (bottom - top)) / max(span, 1), _MOST_STRETCH)
    middle = (max(levels) + min(levels)) / 2
    for column in columns[::-1]:
        for cell in column:
            cell.y = height / 2 + middle - (top + bottom) / 2 + (cell.y - middle) * max(stretch, 0)
        _spread(column, 0, height)


def _port(cell: _Cell, towards: _Cell) -> Point:
    """Return where an edge meets a node: on its side, so as to keep off the numbers above and below."""
    side = 1 if towards.x > cell.x else -1
    if cell.is_weight or not cell.name:
        return cell.x + side * cell.half, cell.y
    rise = max(-_STEEPEST_PORT, min((towards.y - cell.y) / abs(towards.x - cell.x), _STEEPEST_PORT))
    across = RADIUS / (1 + rise**2) ** 0.5
    return cell.x + side * (cell.half - RADIUS + across), cell.y + rise * across


def _scaled(columns: list[list[_Cell]], ways: dict[Edge, list[_Cell]], scale: float) -> GraphLayout:
    """Turn the placed cells into boxes and routes. A weight's route starts with its own stretch of edge."""

    def box(cell: _Cell, reach: float) -> Box:
        x, y, half = cell.x * scale, cell.y * scale, cell.half * scale
        return x - half, y - reach * scale, x + half, y + reach * scale

    cells = [cell for column in columns for cell in column if cell.name]
    nodes = {cell.name: box(cell, RADIUS) for cell in cells if not cell.is_weight}
    weights = {cell.name: box(cell, 0) for cell in cells if cell.is_weight}
    routes = {}
    for edge, way in ways.items():
        points = [(way[0].x - way[0].half, way[0].y)] if way[0].is_weight else []
        for one, two in pairwise(way):
            points += [_port(one, two), _port(two, one)]
            would_cross_numbers = one.is_weight and two.name and abs(two.y - one.y) > RADIUS
            if would_cross_numbers:
                points.insert(-1, (two.x - NUMBER_ROOM / 2, two.y + copysign(RADIUS, one.y - two.y)))
        routes[edge] = tuple((x * scale, y * scale) for x, y in points)
    return GraphLayout(scale, nodes, weights, routes)
