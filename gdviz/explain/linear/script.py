"""What a linear model puts in a script: its variables, its cost, its gradient and its result."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gdviz.core.i18n import _
from gdviz.core.models import written_slope
from gdviz.engine.plan import Plan
from gdviz.explain.linear.script_data import data_blocks
from gdviz.explain.scripts.parts import Parts, comment, indented, lines, literal, parts_for
from gdviz.files.spreadsheets import write_numbers
from gdviz.formulas.parsing import parse
from gdviz.formulas.printing import code
from gdviz.formulas.tree import ONE, Formula, Name, Number, over, substitute, times
from gdviz.landscapes.linear.landscape import LinearLandscape

_INLINE_VALUES = 1_000
_ERROR = parse("H - y")
_SPREADS = {"standard": "std", "minmax": "span"}  # what a scaling divides by


@parts_for.register
def _linear(landscape: LinearLandscape, plan: Plan, steps: int, library: str) -> Parts:
    return LinearParts(plan, steps, library, landscape)


@dataclass(frozen=True)
class LinearParts(Parts):
    landscape: LinearLandscape

    @property
    def matrix(self) -> bool:
        return self.library == "keras.ops" or len(self.landscape.design.terms) > 1

    @property
    def bias(self) -> bool:
        return self.landscape.has_bias

    @property
    def centre(self) -> str:
        """What the scaling subtracts."""
        return "low" if self.landscape.scale == "minmax" else "mean"

    @property
    def is_inline(self) -> bool:
        data = self.landscape.design.examples.data
        return data.x.size + data.rows <= _INLINE_VALUES

    def write_data(self, path: Path) -> None:
        examples = self.landscape.design.examples
        data = examples.data
        write_numbers(path, [field.name for field in (*data.features, data.target)], [data.x, examples.y])

    def data_blocks(self, data_name: str) -> list[str]:
        return data_blocks(self, data_name)

    def cost_settings(self) -> list[str]:
        problem = self.landscape.problem
        return [f"delta = {problem.delta!r}"] * problem.cost.uses_delta + [f"l2 = {problem.l2!r}"] * bool(
            problem.l2
        )

    def starts(self) -> dict[str, str]:
        weights = self.plan.start[: len(self.landscape.design.terms)]
        first = repr(float(weights[0]))
        if self.matrix:
            first = f"np.array({literal(weights)})" if np.any(weights) else f"np.zeros({len(weights)})"
        return {"W": first, "b": repr(float(self.plan.start[-1]))} if self.bias else {"W": first}

    # The cost and its gradient

    def _code(self, formula: Formula, y: str) -> str:
        return code(formula, self.library, {"H": "hypothesis", "y": y, "m": f"len({y})"}, ("delta", "m"))

    def _product(self, x: str, weights: str) -> str:
        if not self.matrix:
            return f"{weights} * {x}"
        return f"tf.linalg.matvec({x}, {weights})" if self.library == "tf" else f"{x} @ {weights}"

    def _reduced(self, how: str, values: str) -> str:
        return f"tf.reduce_{how}({values})" if self.library == "tf" else f"{self.library}.{how}({values})"

    def cost(self) -> str:
        model = self.landscape.problem.model
        cost = self.landscape.problem.cost
        x, y = self.data_names[:2]
        z = self._product(x, "W") + " + b" * self.bias
        forward = [f"z = {z}", f"hypothesis = {self._code(parse(model.hypothesis), y)}"]
        if model.is_identity and not cost.from_logit:
            forward = [f"hypothesis = {z}"]
        elif cost.from_logit and self.library != "np":
            forward = [f"z = {z}  # H = {model.hypothesis}"]
        loss = parse(cost.from_logit or cost.loss)
        if self.library == "np" or self._code(loss, y).count(self._code(_ERROR, y)) > 1:
            forward.append(f"error = {self._code(_ERROR, y)}")
            loss = substitute(loss, {_ERROR: Name("error")})
        total = self._reduced("mean" if cost.averaged else "sum", self._code(loss, y))
        total += f" / {cost.divisor}" * (cost.divisor != 1) + " * share" * self.plan.even_weights
        return lines(
            *forward, f"cost = {total}", f"cost = cost + {self._penalty('W')}" if self.plan.spec.l2 else None
        )

    @property
    def _penalises_data_units(self) -> bool:
        return self.landscape.problem.penalised != self.landscape.scale

    def _penalty(self, weights: str) -> str:
        if self._penalises_data_units:
            spread = _SPREADS.get(self.landscape.scale, "mix")
            tensor = {
                "torch": "torch.tensor({}, dtype=torch.float64)",
                "keras.ops": "keras.ops.convert_to_tensor({})",
            }
            given = tensor.get(self.library, "{}").format(spread)
            if self.library == "keras.ops" and spread == "mix":
                weights = f"keras.ops.dot({given}, {weights})"
            else:
                weights = (
                    f"({self._product(given, weights)})" if spread == "mix" else f"({weights} / {given})"
                )
        return "l2 * " + (self._reduced("sum", f"{weights} ** 2") if self.matrix else f"{weights} ** 2")

    def gradient(self) -> str:
        problem = self.landscape.problem
        x, y = self.data_names[:2]
        slope = substitute(written_slope(problem.model, problem.cost), {_ERROR: Name("error")})
        slope = over(
            times(Number(1 / problem.cost.divisor), slope), Name("m") if problem.cost.averaged else ONE
        )
        if self.plan.even_weights:
            slope = times(slope, Name("share"))
        by_weight = f"{x}.T @ slopes" if self.matrix else f"np.sum(slopes * {x})"
        if problem.l2:
            pull = "W"
            if self._penalises_data_units:
                spread = _SPREADS.get(self.landscape.scale)
                whitened = "mix.T @ mix @ W" if self.matrix else "W * mix**2"
                pull = f"W / {spread}**2" if spread else whitened
            by_weight += f" + 2 * l2 * {pull}"
        about = _("The gradient: how the cost changes with each row's prediction, then with each parameter.")
        by_bias = "db = np.sum(slopes)" if self.bias else None
        return lines(comment(about), f"slopes = {self._code(slope, y)}", f"dW = {by_weight}", by_bias)

    def keras_model(self) -> tuple[str, str]:
        problem = self.landscape.problem
        cost = problem.cost
        arguments = ["1"] if self.bias else ["1", "use_bias=False"]
        if not (problem.model.is_identity or cost.from_logit):
            arguments.append(f"activation=lambda z: {self._code(parse(problem.model.hypothesis), 'y')}")
        if problem.l2:
            own = "keras.regularizers.L2(l2)"
            written = f"lambda W: {self._penalty('W[:, 0]')}"
            arguments.append(f"kernel_regularizer={written if self._penalises_data_units else own}")
        starts = self.starts()
        start = f"{starts['W']}.reshape(-1, 1)" + (f", np.array([{starts['b']}])" if self.bias else "")
        model = lines(
            f"layer = keras.layers.Dense({', '.join(arguments)})",
            f"model = keras.Sequential([keras.Input(shape=({len(problem.design.terms)},)), layer])",
            self.start_comment,
            f"layer.set_weights([{start}])",
            None if cost.keras else self._keras_loss(),
        )
        loss = cost.keras or ("Loss()" if cost.averaged else 'Loss(reduction="sum")')
        return model, f"loss={loss}" + f", loss_weights={1 / cost.divisor!r}" * (cost.divisor != 1)

    def _keras_loss(self) -> str:
        cost = self.landscape.problem.cost
        output = "z" if cost.from_logit else "hypothesis"
        loss = self._code(parse(cost.from_logit or cost.loss), "y")
        body = indented(f"{output} = output[:, 0]", "y = keras.ops.ravel(y)", f"return {loss}")
        return (
            lines("\n\nclass Loss(keras.losses.Loss):", indented("def call(self, y, output):", body)) + "\n"
        )

    # The result

    def ending(self, value: str) -> str:
        is_keras = self.library == "keras.ops"
        weights = "layer.get_weights()[0][:, 0]" if is_keras else value.format("W")
        bias = "layer.get_weights()[1][0]" if is_keras else value.format("b")
        scale = self.landscape.scale
        if scale in _SPREADS:
            weights += f" / {_SPREADS[scale]}"
        elif scale != "none":
            weights = f"mix @ {weights}" if self.matrix else f"{weights} * mix"
        if scale != "none":
            bias += f" - {self.centre} {'@' if self.matrix else '*'} weights"
        return lines(
            None if scale == "none" else comment(_("Back to the data's own units.")),
            f"weights = {weights}",
            f"bias = {bias if self.bias else 0.0}",
            *self._test_error(),
            *self._plain_powers(),
            'print("weights:", weights.tolist())' if self.matrix else 'print("weights:", [float(weights)])',
            'print("bias:", float(bias))',
        )

    def _plain_powers(self) -> list[str]:
        powers = self.landscape.design.powers
        if not powers.origin.any():
            return []
        about = comment(_("Multiply out the brackets, to get the weights of the plain powers."))
        if not self.bias:
            return [about, f"weights = np.array({literal(powers.to_plain)}) @ weights"]
        expanded = f"expanded = np.array({literal(powers.to_plain)}) @ np.append(weights, bias)"
        return [about, expanded, "weights, bias = expanded[:-1], expanded[-1]"]

    def _test_error(self) -> list[str]:
        if self.landscape.design.examples.test is None:
            return []
        model = self.landscape.problem.model
        z = "X_test @ weights + bias" if self.matrix else "weights * x_test + bias"
        forward = (
            [f"predicted = {z}"]
            if model.is_identity
            else [f"z = {z}", f"predicted = {code(parse(model.hypothesis))}"]
        )
        return [*forward, 'print("test RMSE:", float(np.sqrt(np.mean((predicted - y_test) ** 2))))']
