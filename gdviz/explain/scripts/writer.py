"""What a style asks of an objective, and the part of the answer that all models of data share."""

from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.catalog.losses import written_slope
from gdviz.core.i18n import _
from gdviz.engine.plan import Plan
from gdviz.explain.scripts.data import held_out, loading_lines
from gdviz.explain.scripts.text import (
    KERAS,
    NUMPY,
    TENSORFLOW,
    TORCH,
    Library,
    block,
    bracketed,
    comment,
    definition,
    docstring,
    lines,
    paragraphs,
)
from gdviz.files.atomic import replacing
from gdviz.files.spreadsheets import write_numbers
from gdviz.formulas.printing import code
from gdviz.formulas.tree import Formula, Name, Number, over, parse, substitute, times
from gdviz.objectives.objective import FittedObjective

INLINE_VALUES = 1_000  # more numbers than these go in a file beside the script
_ERROR = parse("H - y")
# A variable's value, safe from later steps. NumPy's steps change no array in place.
_COPIES = {NUMPY: "{}", TENSORFLOW: "{}.read_value()", TORCH: "{}.clone()"}


class Writer(ABC):
    """The writer of those lines of a script that depend on the objective, for one library."""

    starts: dict[str, str]  # each variable that descent changes, with NumPy code for its first value
    reported: list[str]  # the variables in a line of progress, which are single numbers
    keras_title: str
    x = ""  # the name of the features: "X" for a matrix, "x" for a vector, and empty without data
    data_suffix = ""  # of the file beside the script; empty if the script holds all its numbers
    patience: int | None = None  # of early stopping, in epochs

    def __init__(self, plan: Plan, library: Library) -> None:
        self.plan = plan
        self.spec = plan.spec
        self.library = library

    @abstractmethod
    def data(self, file_name: str) -> str | None:
        """Write the lines that load and prepare the data."""

    def save_data(self, path: Path) -> None:
        raise ValueError("The script holds all its numbers.")

    @property
    def tables(self) -> list[str]:
        """These are the names of the arrays of data that the library computes with."""
        return []

    @property
    def step_data(self) -> list[str]:
        """These are the names of the data that one step sees."""
        if not self.plan.batch_size:
            return [self.x, "y"] if self.x else []
        return [f"{self.x}_batch", "y_batch", *(["share"] if self.plan.even_weights else [])]

    def settings(self, steps: int) -> str:
        return lines(
            f"learning_rate = {self.plan.rate!r}",
            *(f"{name} = {value!r}" for name, value in self.spec.constants.items()),
            self.cost_settings(),
            f"steps = {steps}",
            f"batch_size = {self.plan.batch_size}" if self.plan.batch_size else None,
            f"patience = {self.patience}" if self.patience else None,
        )

    def cost_settings(self) -> str | None:
        return None

    def before_starts(self) -> str:
        """Write the lines above those that make the variables."""
        return comment(_("The start."))

    @abstractmethod
    def cost(self) -> str:
        """Write the lines that set `cost`, from the variables and `step_data`."""

    @abstractmethod
    def gradient(self) -> str:
        """Write the NumPy lines that follow those of the cost, and set dW for each variable W."""

    @abstractmethod
    def keras_model(self) -> str:
        """Write the lines that make Keras's `model`, at its start."""

    @abstractmethod
    def keras_loss(self) -> tuple[str | None, str]:
        """Write any class that the loss needs, and the arguments that give the loss to `compile`."""

    def early_stopping(self) -> str | None:
        """Define `should_stop(step)`, if the run stops early, and call it for the start."""
        return None

    @abstractmethod
    def ending(self) -> str:
        """Write the lines that print the result, in the data's units."""

    def to_numpy(self) -> str:
        """Write the lines after which each variable is an array of NumPy's. Keras has no such variables."""
        arrays = {name: self.library.array.format(name) for name in self.starts}
        return lines(*(f"{name} = {array}" for name, array in arrays.items() if array != name))


class FittedWriter(Writer):
    """It writes the data, the loss and the scores. A subclass writes the model and its penalty."""

    outputs = 1  # of the model; softmax has one for each class

    def __init__(self, plan: Plan, objective: FittedObjective, library: Library) -> None:
        super().__init__(plan, library)
        self.examples = objective.model.examples
        self.output = objective.model.output
        self.cost_kind = objective.problem.cost
        self.patience = self.spec.early_stopping
        self.saved_arrays: dict[str, Floats] = {}  # they share one NumPy file with the data
        if self.examples.data.x.size + self.examples.data.rows > INLINE_VALUES:
            self.data_suffix = ".csv"

    @abstractmethod
    def forward(self, x: str, z: str) -> str:
        """Write the lines that set the variable `z` to the model's last sums on the rows `x`."""

    @abstractmethod
    def penalty(self) -> str:
        """Write the L2 penalty as an expression."""

    # The data

    @property
    def tables(self) -> list[str]:
        targets = ["y", "y_validation"] if self.patience else ["y"]
        return [self.x, *targets, *(f"{self.x}_{part}" for part in held_out(self.examples))]

    def loading(self, file_name: str, inputs: int) -> str:
        """Write the lines that load the data, for a model with that many inputs."""
        loading = loading_lines(
            self.examples, file_name if self.data_suffix else None, whole_y=self.outputs > 1
        )
        needs_column = self.x == "X" and inputs == 1
        return lines(loading, "X = x.reshape(-1, 1)" if needs_column else None)

    def save_data(self, path: Path) -> None:
        data = self.examples.data
        if not self.saved_arrays:
            names = [field.name for field in (*data.features, data.target)]
            write_numbers(path, names, [data.x, self.examples.y])
            return
        table = np.column_stack([data.x, self.examples.y])
        with replacing(path) as file:
            np.savez(file, allow_pickle=False, table=table, **self.saved_arrays)

    # The cost and its gradient

    def cost_settings(self) -> str:
        return lines(
            f"delta = {self.spec.delta!r}" if self.cost_kind.uses_delta else None,
            f"l2 = {self.spec.l2!r}" if self.spec.l2 else None,
        )

    def row_code(self, formula: Formula, y: str = "y") -> str:
        """Write a formula of z, H and y, in which m is the number of rows."""
        names = {"H": "hypothesis", "y": y, "m": f"len({y})"}
        return code(formula, self.library.module, names, ("delta", "m"))

    def mean_loss(self, x: str, y: str) -> tuple[str, str]:
        """Write the lines that predict these rows, and the expression of their losses taken together."""
        cost = self.cost_kind
        steps = [self.forward(x, "z"), f"hypothesis = {self.row_code(parse(self.output.hypothesis))}"]
        if cost.from_logit and self.library != NUMPY:
            steps = [f"{self.forward(x, 'z')}  # H = {self.output.hypothesis}"]
        elif self.output.is_identity:
            steps = [self.forward(x, "hypothesis")]
        loss = parse(cost.from_logit or cost.loss)
        error = self.row_code(_ERROR, y)
        if self.library == NUMPY or self.row_code(loss, y).count(error) > 1:
            steps.append(f"error = {error}")
            loss = substitute(loss, {_ERROR: Name("error")})
        total = self.library.reduce.format("mean" if cost.averaged else "sum", self.row_code(loss, y))
        return lines(*steps), total if cost.divisor == 1 else f"{total} / {cost.divisor}"

    def cost(self) -> str:
        predicting, total = self.mean_loss(*self.step_data[:2])
        return lines(
            predicting,
            f"cost = {total} * share" if self.plan.even_weights else f"cost = {total}",
            f"cost = cost + {self.penalty()}" if self.spec.l2 else None,
        )

    def row_slopes(self, name: str = "slopes", of_loss: Formula | None = None) -> str:
        """Write the NumPy line for the cost's slopes by each row's z, from the slope of one row's loss."""
        slope = of_loss or substitute(written_slope(self.output, self.cost_kind), {_ERROR: Name("error")})
        slope = times(Number(1 / self.cost_kind.divisor), slope)
        if self.cost_kind.averaged:
            slope = over(slope, Name("m"))
        if self.plan.even_weights:
            slope = times(slope, Name("share"))
        about = _("The gradient: how the cost changes with each row's prediction, then with each parameter.")
        return lines(comment(about), f"{name} = {self.row_code(slope, self.step_data[1])}")

    def keras_loss(self) -> tuple[str | None, str]:
        cost = self.cost_kind
        weights = "" if cost.divisor == 1 else f", loss_weights={1 / cost.divisor!r}"
        if cost.keras:
            return None, f"loss={cost.keras}{weights}"
        call = block(
            "def call(self, y, output)",
            "z = output[:, 0]" if cost.from_logit else "hypothesis = output[:, 0]",
            "y = keras.ops.ravel(y)",
            f"return {self.row_code(parse(cost.from_logit or cost.loss))}",
        )
        loss = "Loss()" if cost.averaged else 'Loss(reduction="sum")'
        return definition("class Loss(keras.losses.Loss)", call), f"loss={loss}{weights}"

    # Early stopping

    def early_stopping(self) -> str | None:
        if not self.patience:
            return None
        if self.library == KERAS:
            predicting = comment(_("This leaves out any penalty, which Keras's own val_loss would include."))
            total = "np.mean(keras.losses.get(model.loss)(y_validation[:, None], model(X_validation)))"
            weights = "model.get_weights()"
        else:
            predicting, total = self.mean_loss(f"{self.x}_validation", "y_validation")
            weights = f"[{', '.join(map(_COPIES[self.library].format, self.starts))}]"
        within_an_epoch = f"step % {self.plan.steps_an_epoch} != 0"
        if self.plan.all_rows_from is not None:
            within_an_epoch += f" and step < {self.plan.all_rows_from}"
        function = definition(
            "def should_stop(step)",
            docstring(_("After each epoch, keep the weights if their validation cost is the lowest so far.")),
            block(f"if {within_an_epoch}", "return False") if self.plan.batch_size else None,
            predicting,
            f"cost = {total}",
            'best["waited"] += 1',
            block(
                'if cost < best["cost"]', f"best.update(cost=cost, step=step, waited=0, weights={weights})"
            ),
            'return best["waited"] == patience',
        )
        return lines(function, 'best = {"cost": np.inf, "waited": 0}', "should_stop(0)")

    def _restoring(self) -> str | None:
        if not self.patience:
            return None
        restoring = f'[{", ".join(self.starts)}] = best["weights"]'
        return lines(
            comment(_("Go back to the step with the lowest validation cost.")),
            'model.set_weights(best["weights"])' if self.library == KERAS else restoring,
            'print("best step:", best["step"])',
        )

    # The scores

    @property
    def loss_applies_output(self) -> bool:
        """The loss takes the last sums z, so Keras's model must end without the sigmoid or the softmax."""
        return bool(self.cost_kind.from_logit) or self.output.per_class

    def _predicting(self) -> str:
        """Write the lines that set `predicted` to H for the rows `inputs`, or under softmax to z."""
        ends_in_h = self.output.is_identity or (self.library == KERAS and not self.loss_applies_output)
        name = "predicted" if ends_in_h or self.outputs > 1 else "z"
        applying = f"predicted = {code(parse(self.output.hypothesis))}" if name == "z" else None
        if self.library == KERAS:
            return lines(
                f"{name} = model(inputs).numpy()" + ("[:, 0]" if self.outputs == 1 else ""), applying
            )
        array = self.library.array.format(name)
        return lines(self.forward("inputs", name), None if array == name else f"{name} = {array}", applying)

    def _scoring(self) -> str:
        """Write the lines that add the scores of `predicted` against `targets` to `scores`."""
        if self.outputs > 1:
            return 'scores[part + "accuracy"] = np.mean(predicted.argmax(axis=1) == targets)'
        of_two_classes = lines(
            "positive = predicted >= threshold",
            "hits = np.sum(positive & (targets == 1))",
            'scores[part + "accuracy"] = np.mean(positive == targets)',
            'scores[part + "precision"] = hits / max(positive.sum(), 1)',
            'scores[part + "recall"] = hits / max(targets.sum(), 1)',
            'scores[part + "F1"] = 2 * hits / max(positive.sum() + targets.sum(), 1)',
        )
        rmse = 'scores[part + "RMSE"] = np.sqrt(np.mean((predicted - targets) ** 2))'
        return lines(of_two_classes if self.output.classifies else None, rmse)

    def scores(self) -> tuple[str, str | None]:
        """Write the lines that take the fitted model and score it, and those that print the scores."""
        parts = [f'("{part} ", {self.x}_{part}, y_{part}),' for part in held_out(self.examples)]
        if not (parts or self.output.classifies):
            return "", None
        scoring = lines(
            f"threshold = {self.spec.threshold!r}" if self.spec.uses("threshold") else None,
            bracketed("parts = [", [f'("", {self.x}, y),', *parts], "]"),
            "scores = {}",
            block(
                "for part, inputs, targets in parts",
                "targets = np.asarray(targets)" if self.library in (TENSORFLOW, TORCH) else None,
                self._predicting(),
                self._scoring(),
            ),
        )
        printing = block("for label, score in scores.items()", 'print(f"{label}:", float(score))')
        return paragraphs(self._restoring(), scoring), printing
