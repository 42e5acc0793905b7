"""The pieces of code that the styles share."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gdviz.analysis.plan import Plan
from gdviz.core.arrays import Floats
from gdviz.core.i18n import _

_WIDTH = 100
_SHARES = {
    "step": "0.5 ** (4 * step // {steps})",
    "exponential": "0.01 ** (step / {steps})",
    "cosine": "(1 + np.cos(np.pi * step / {steps})) / 2",
}


def lines(*parts: str | None) -> str:
    return "\n".join(filter(None, parts))


def indented(*parts: str | None) -> str:
    return textwrap.indent(lines(*parts), "    ")


def comment(text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent="# ", subsequent_indent="# ")


def literal(values: Floats) -> str:
    """A list that reads back as the same numbers, over several lines if it is long."""
    items = [repr(item).replace(" ", "\0") for item in values.tolist()]
    body = textwrap.wrap(", ".join(items), _WIDTH - 4, break_long_words=False, break_on_hyphens=False)
    text = f"[{body[0]}]" if len(body) == 1 and len(body[0]) < 75 else f"[\n{indented(*body)},\n]"
    return text.replace("\0", " ")


@dataclass(frozen=True)
class Parts:
    plan: Plan
    steps: int
    matrix: bool  # X @ W, and not W * x

    @property
    def x(self) -> str:
        return "X" if self.matrix else "x"

    @property
    def bias(self) -> bool:
        return self.plan.spec.bias

    @property
    def names(self) -> list[str]:
        return ["W", "b"] if self.bias else ["W"]

    @property
    def start(self) -> tuple[Floats, float]:
        count = len(self.plan.problem.design.terms)
        return self.plan.start[:count], float(self.plan.start[count:].sum())

    @property
    def start_comment(self) -> str:
        return comment(
            _("The start.") if self.plan.scale == "none" else _("The start, for the scaled features.")
        )

    def imports(self, title: str, third_party: Iterable[str], beside: bool) -> str:
        standard = "from pathlib import Path\n" if beside else None
        return lines(f'"""{title}"""\n', standard, *third_party)

    def in_data_units(self, weights: str) -> str:
        matrix = f"mix @ {weights}" if self.matrix else f"{weights} * mix"
        return {"none": weights, "standard": f"{weights} / std", "whiten": matrix}[self.plan.scale]

    @property
    def penalises_data_units(self) -> bool:
        return self.plan.problem.task.penalised != self.plan.scale

    @property
    def rate(self) -> str:
        """The learning rate at `step`."""
        if self.plan.schedule == "constant":
            return "learning_rate"
        return "learning_rate * " + _SHARES[self.plan.schedule].format(steps=max(self.plan.steps, 1))

    def settings(self) -> str:
        spec = self.plan.spec
        return lines(
            f"learning_rate = {self.plan.rate!r}",
            f"momentum = {spec.momentum!r}" if self.plan.optimizer.uses_momentum else None,
            f"delta = {spec.delta!r}" if spec.cost == "huber" else None,
            f"l2 = {spec.l2!r}" if spec.l2 else None,
            f"steps = {self.steps}",
            f"batch_size = {self.plan.batch_size}" if self.plan.batch_size else None,
        )

    @property
    def batch_names(self) -> str:
        return f"{self.x}_batch, y_batch" + ", share" * self.plan.even_weights

    def batch_generator(self, share: str = "{}") -> str:
        """With even weights each batch comes with its share, in the form that the style needs."""
        x, spec = self.x, self.plan.spec
        order = "rng.permutation(len(y))" if spec.shuffle else "np.arange(len(y))"
        batch = ["rows = order[first : first + batch_size]"]
        items = f"{x}[rows], y[rows]"
        if self.plan.even_weights:
            weight = (
                str(self.plan.steps_an_epoch) + " * len(rows) / len(y)" * self.plan.problem.task.cost.averaged
            )
            batch += [comment(_("Every row counts the same in an epoch.")), f"share = {weight}"]
            items += ", " + share.format("share", "rows")
        epochs = indented(
            f"order = {order}",
            "for first in range(0, len(y), batch_size):",
            indented(*batch, f"yield {items}"),
        )
        name = "batches" if self.plan.all_rows_from is None else "epochs"
        body = indented(
            '"""' + _("Batch after batch, for one epoch after another.") + '"""',
            f"rng = np.random.default_rng({spec.seed})" if spec.shuffle else None,
            "while True:",
            epochs,
        )
        if self.plan.all_rows_from is None:
            return f"\ndef {name}():\n{body}\n"
        ending = indented(
            '"""' + _("Batches at first, then all the rows, so that the run comes to rest.") + '"""',
            f"for step, batch in zip(range({self.plan.all_rows_from}), epochs()):",
            indented("yield batch"),
            "while True:",
            indented(f"yield {x}, y" + (", " + share.format("1.0", "y")) * self.plan.even_weights),
        )
        return f"\ndef {name}():\n{body}\n\n\ndef batches():\n{ending}\n"

    def report(self, values: Sequence[str]) -> str:
        """Print about ten lines of a run."""
        every = 10 ** max(len(str(max(self.steps - 1, 1))) - 1, 0)
        cells = " | ".join(["{step:5}", *(f"{{{value}:12.6g}}" for value in values)])
        printing = f'print(f"{cells}")'
        return printing if every == 1 else lines(f"if step % {every} == 0:", indented(printing))

    def ending(self, weights: str, bias: str) -> str:
        scaled = self.plan.scale != "none"
        offset = ""
        if scaled and self.bias:
            offset = " - mean @ weights" if self.matrix else " - mean * weights"
        return lines(
            comment(_("Back to the data's own units.")) if scaled else None,
            f"weights = {self.in_data_units(weights)}",
            f"bias = {bias}{offset}" if self.bias else "bias = 0.0",
            *self._test_error(),
            *self._plain_powers(),
            'print("weights:", weights.tolist())' if self.matrix else 'print("weights:", [float(weights)])',
            'print("bias:", float(bias))',
        )

    def _plain_powers(self) -> list[str]:
        powers = self.plan.problem.design.powers
        if not powers.origin.any():
            return []
        about = comment(_("Multiply out the brackets, to get the weights of the plain powers."))
        if not self.bias:
            return [about, f"weights = np.array({literal(powers.to_plain)}) @ weights"]
        expanded = f"expanded = np.array({literal(powers.to_plain)}) @ np.append(weights, bias)"
        return [about, expanded, "weights, bias = expanded[:-1], expanded[-1]"]

    def _test_error(self) -> list[str]:
        if self.plan.problem.design.test is None:
            return []
        z = "X_test @ weights + bias" if self.matrix else "weights * x_test + bias"
        output = {"linear": z, "logistic": f"1 / (1 + np.exp(-({z})))", "wave": f"np.sin({z})"}
        return [
            f"predicted = {output[self.plan.spec.model]}",
            'print("test RMSE:", float(np.sqrt(np.mean((predicted - y_test) ** 2))))',
        ]

    def weights_literal(self) -> str:
        weights = self.start[0]
        if not self.matrix:
            return repr(float(weights[0]))
        return f"np.array({literal(weights)})" if np.any(weights) else f"np.zeros({len(weights)})"
