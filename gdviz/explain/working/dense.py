"""The working of a dense model, for the weights that lead into one unit.

A line is that one unit. Where there are more, the first row is also taken through the layers, forward to the
output and back to the unit. Units are named as in the views: h1.2 is the second unit of the first layer.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from gdviz.core.arrays import Floats, Ints
from gdviz.core.catalog.losses import written_slope
from gdviz.core.catalog.scaling import COORDINATES
from gdviz.core.i18n import _
from gdviz.explain import notation
from gdviz.explain.graph.computation import Block
from gdviz.explain.graph.dense import DenseComputation
from gdviz.explain.graph.losses import ERROR
from gdviz.explain.graph.nodes import Node
from gdviz.explain.notation import LOSS, filled_in
from gdviz.explain.working.rows import MOST_FEATURES, Column, RowsWorking
from gdviz.explain.working.step import Section
from gdviz.formulas.functions import softmax
from gdviz.formulas.layout import as_text, factor, number
from gdviz.formulas.printing import latex
from gdviz.formulas.tree import Formula, Name, Number, parse, substitute, times
from gdviz.objectives.models.dense import Dense


@dataclass(frozen=True, eq=False)
class DenseWorking(RowsWorking):
    """The slope of a unit's sum by a weight is that weight's input."""

    computation: DenseComputation
    layer: int
    unit: int

    @property
    def _model(self) -> Dense:
        return self.computation.objective.model

    @cached_property
    def _taken(self) -> Collection[str]:
        return ()  # no weight or bias is named like a setting

    def _source(self, parameter: int) -> int | None:
        return self._model.layers.connections[parameter].source

    @cached_property
    def _sources(self) -> list[int]:
        """These inputs of the unit have the weights that are laid out."""
        return [source for source in map(self._source, self.parameters) if source is not None]

    @property
    def _shown_inputs(self) -> list[int]:
        count = self._model.layers.sizes[0]
        return list(range(count)) if count <= MOST_FEATURES else self._sources

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        if self._model.scale != "none":
            note = _("The features and weights here are {scaled}.")
            yield note.format(scaled=_(COORDINATES[self._model.scale]))

    def _left_out(self) -> Iterator[str]:
        yield from self._hidden_features(len(self._shown_inputs), self._model.layers.sizes[0])
        yield from super()._left_out()

    def _input_columns(self, block: Block, rows: Ints) -> list[Column]:
        names = self._model.unit_names(self.layer)
        inputs = block.graph.in_layer(f"h{self.layer - 1}")
        return [(names[source], inputs.values[:, source]) for source in self._shown_inputs]

    def _z_slope_symbol(self, parameter: int) -> str | None:
        source = self._source(parameter)
        return None if source is None else self._input_symbol(self.layer, source + 1)

    def _input_symbol(self, layer: int, source: int | str) -> str:
        """Return the symbol of a layer's input, which is counted from 1 or is a letter for any."""
        return "x_i" if self._model.layers.sizes[0] == 1 else f"x_{{i,{source}}}"

    def _times_cost_unit(self, penalty: str) -> str:
        """Where the target is standardized and the cost is not, the penalty is scaled to match."""
        unit = self.computation.objective.problem.cost_unit(self._model)
        return penalty if unit == 1 else rf"{factor(unit)} \cdot {penalty}"

    @property
    def _penalty(self) -> str:
        return self._times_cost_unit(notation.PENALTY)

    def _penalty_slope(self, parameter: int) -> tuple[str, float] | None:
        if self._source(parameter) is None:
            return None
        objective = self.computation.objective
        name = self._symbol(parameter)
        slope = objective.training_cost.penalty_gradient(self.computation.point)[parameter]
        is_lambda_each = objective.training_cost.penalty.ndim == 1
        if is_lambda_each or objective.problem.penalised == objective.scale:
            return self._times_cost_unit(f"2{notation.L2}{name}"), slope
        # The penalty is on the weights in other coordinates than these.
        return rf"\frac{{\partial}}{{\partial {name}}}{notation.PENALTY}", slope


class LayersWorking(DenseWorking):
    """The loss's slope by the unit's sum is back-propagated, so the table has a column for it."""

    @property
    def _last(self) -> int:
        return len(self._model.layers.shapes) - 1

    @property
    def _shown_inputs(self) -> list[int]:
        return self._sources

    @property
    def _unit_name(self) -> str:
        return self._model.unit_names(self.layer + 1)[self.unit]

    def _left_out(self) -> Iterator[str]:
        if count := self._model.size - len(self.parameters):
            note = _("Shown: weights into {unit}. Parameters left out: {count}.")
            yield note.format(unit=self._unit_name, count=f"{count:,}")

    # Symbols count the units from 1, or have a letter for any unit.

    def _input_symbol(self, layer: int, source: int | str) -> str:
        if layer:
            return f"h_{{{layer}.{source}}}"
        return "x" if self._model.layers.sizes[0] == 1 else f"x_{{{source}}}"

    def _sum_symbol(self, layer: int, unit: int | str) -> str:
        if layer < self._last:
            return f"z_{{{layer + 1}.{unit}}}"
        return "z" if self._model.layers.sizes[-1] == 1 else f"z[{unit}]"

    def _of_layer(self, letter: str, layer: int) -> str:
        return f"{letter}_{{{layer + 1}}}" if self._last else letter

    def _gradient_symbol(self, layer: int, unit: int | str) -> str:
        return notation.derivative(self._sum_symbol(layer, unit), LOSS)

    # The table and the sums

    def _slope_columns(self, block: Block) -> list[Column]:
        z = as_text(self._sum_symbol(self.layer, self.unit + 1)).replace("_", "")
        return [(f"∂loss/∂{z}", block.graph.gradients[block.z.name][:, self.unit])]

    @cached_property
    def _loss_slope(self) -> Formula:
        return times(Number(float(self._problem.cost.divisor)), Name("loss_slope"))

    @property
    def _row_symbols(self) -> dict[str, str]:
        return {"loss_slope": self._gradient_symbol(self.layer, self.unit + 1)}

    def _sums(self) -> Iterator[Section]:
        model = self._model
        output = self._in_target_units("z") if model.scales_target else None
        yield _("The hypothesis"), notation.layers(self.run.plan.spec, model.layers.sizes[0], output)
        lines = self._output_lines()
        if self.layer < self._last:
            forward, backward = self._activation_lines()
            lines = [self._sum_line(self.layer, self.unit), forward, *lines, backward]
        yield _("The first row"), lines
        yield from super()._sums()

    # The first row

    def _node(self, letter: str, layer: int) -> Node:
        return self._head.graph.in_layer(f"{letter}{layer}")

    def _gradients(self, layer: int) -> Floats:
        """Return the first row's slopes of the loss by a layer's sums."""
        return self._head.graph.gradients[self._node("z", layer).name][0]

    def _sum_line(self, layer: int, unit: int) -> str:
        inputs = self._node("h", layer - 1)
        z = self._node("z", layer)
        sigma, source = (r"\sum ", "j") if inputs.size > 1 else ("", "1")
        weight = f"{self._of_layer('W', layer)}[{source},{unit + 1}]"
        general = rf"{sigma}{self._input_symbol(layer, source)} \cdot {weight}"
        filled = notation.products(inputs.values[0], z.slopes[inputs.name][unit])
        if self._model.layers.bias:
            general += f" + {self._of_layer('b', layer)}[{unit + 1}]"
            filled += f" + {factor(self._model.layer_pairs(self.computation.point)[layer][1][unit])}"
        return f"{self._sum_symbol(layer, unit + 1)} = {general} = {filled} = {number(z.values[0, unit])}"

    def _activation_lines(self) -> tuple[str, str]:
        """Return the unit's value, and the chain rule back to its sum from the layer after it."""
        layer, unit = self.layer, self.unit
        activation = self._model.layers.activation
        assert activation is not None
        z, h, after = self._node("z", layer), self._node("h", layer), self._node("z", layer + 1)
        symbols = {"z": self._sum_symbol(layer, unit + 1), "h": self._input_symbol(layer + 1, unit + 1)}
        value = [
            symbols["h"],
            filled_in(activation.formula, {"z": z.values[0, unit]}),
            number(h.values[0, unit]),
        ]
        sigma, target = (r"\sum ", "k") if after.size > 1 else ("", "1")
        weight = f"{self._of_layer('W', layer + 1)}[{unit + 1},{target}]"
        slope = notation.as_factor(activation.written_slope, symbols)
        products = notation.products(self._gradients(layer + 1), after.slopes[h.name][:, unit])
        chain = [
            self._gradient_symbol(layer, unit + 1),
            rf"({sigma}{self._gradient_symbol(layer + 1, target)} \cdot {weight}) \cdot {slope}",
            rf"({products}) \cdot {factor(h.slopes[z.name][0, unit, unit])}",
            number(self._gradients(layer)[unit]),
        ]
        return " = ".join(value), " = ".join(chain)

    def _in_target_units(self, z: str) -> str:
        scaled = rf"{factor(self._model.target_spread)} \cdot {z}"
        return f"{number(self._model.target_centre)} + {scaled}" if self._model.layers.bias else scaled

    def _output_lines(self) -> list[str]:
        """Return the last sum, the prediction, and the loss's slope by that sum."""
        model = self._model
        cost = self._problem.cost
        z = self._node("z", self._last).value[0]
        row = self._terms[0] | {"z": z, "spread": model.target_spread}
        slope = times(Number(1 / cost.divisor), written_slope(model.output, cost))
        output = "z" if model.output.is_identity else filled_in(parse(model.output.hypothesis), row)
        if model.scales_target:
            output = self._in_target_units(factor(z))
            slope = times(slope, Name("spread"))
        general = latex(slope, {"spread": factor(model.target_spread)})
        filled = filled_in(substitute(slope, {ERROR: Name("error")}), row)
        if slope == ERROR:
            filled = f"{number(row['H'])} - {factor(row['y'])}"
        gradient = [
            self._gradient_symbol(self._last, 1),
            general,
            filled,
            number(self._gradients(self._last)[0]),
        ]
        return [self._sum_line(self._last, 0), f"H = {output} = {number(row['H'])}", " = ".join(gradient)]


class SoftmaxWorking(LayersWorking):
    """The last layer has a unit for each class."""

    @property
    def _unit_name(self) -> str:
        name = super()._unit_name
        target = self._problem.examples.data.target.name
        return f"z[{self.unit + 1}] ({target} = {name})" if self.layer == self._last else name

    def _loss_columns(self, block: Block, y: Floats) -> list[Column]:
        columns = [("H[y]", block.prediction.value), self._losses(block)]
        if self.layer == self._last:
            columns.append((f"H[{self.unit + 1}]", softmax(block.z.values.T)[self.unit]))
        return columns

    def cells(self, first: int, count: int, digits: int) -> list[list[str]]:
        """A class has its label, and the number that the formulas know it by."""
        cells = super().cells(first, count, digits)
        labels = self._model.unit_names(self._last + 1)
        classes = self._problem.examples.train.y[self._training_rows(first, count)].astype(int)
        for row, index in zip(cells, classes, strict=True):
            row[len(self._shown_inputs)] = f"{labels[index]} [{index + 1}]"
        return cells

    def _output_lines(self) -> list[str]:
        """The sum is that of the unit if it is a class's, and otherwise that of the row's own class."""
        own = int(self._terms[0]["y"])
        chosen = self.unit if self.layer == self._last else own
        sums = self._node("z", self._last).values
        chances = softmax(sums.T)[:, 0]
        powers = [rf"\mathrm{{exp}}({number(z)})" for z in sums[0]]
        lines = [self._sum_line(self._last, chosen)]
        for each in dict.fromkeys([chosen, own]):
            # It has a slash, since a stacked fraction cannot be broken over lines.
            quotient = f"{powers[each]} / ({notation.added(powers, len(powers))})"
            lines.append(f"H[{each + 1}] = {quotient} = {number(chances[each])}")
        loss = [LOSS, rf"-\mathrm{{log}}(H[{own + 1}])"]
        if chances[own]:  # it may underflow
            loss.append(rf"-\mathrm{{log}}({number(chances[own])})")
        one_hot = int(chosen == own)
        gradient = [
            self._gradient_symbol(self._last, chosen + 1),
            f"H[{chosen + 1}] - {one_hot}",
            f"{number(chances[chosen])} - {one_hot}",
            number(self._gradients(self._last)[chosen]),
        ]
        return [*lines, " = ".join([*loss, number(self._head.graph.loss.value[0])]), " = ".join(gradient)]
