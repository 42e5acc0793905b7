"""A learner's Keras model: what it answers with any of its weights, and trials on copies of it."""

import copy
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

import keras  # the learner's own, since this module is imported only once they have handed over a model
import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.core.text import rounded
from gdviz.diagnosis.program import Change, LoopHistory, LossInfo, LossKind, Program
from gdviz.engine.runtime import tensorflow
from gdviz.loops.capture.frameworks import CallFailed, learners_code, numbers_of
from gdviz.loops.programs.keras_chain import (
    ChangedChain,
    blocks_of,
    chain_of,
    changed_settings,
    described,
    replaced_activations,
)
from gdviz.loops.programs.keras_twin import Twin

_LOSSES: dict[str, LossKind] = {
    "mean_squared_error": "squared",
    "mean_absolute_error": "absolute",
    "huber": "absolute",
    "log_cosh": "absolute",
    "binary_crossentropy": "binary",
    "sparse_categorical_crossentropy": "categorical",
    "categorical_crossentropy": "categorical",
}
_FIRST_STEPS = 5  # of a trial, after which the clock is read. Each stretch doubles the steps so far
_MOST_STEPS = 200  # of a stretch, whose batches are laid out in memory


class Training(NamedTuple):
    """How `fit` has trained the model, if it has."""

    rate: float = 0.0
    batch_size: int = 32
    history: LoopHistory = LoopHistory(np.zeros(1, int), np.full(1, np.nan))
    validation: tuple[np.ndarray, np.ndarray] | None = None
    class_weight: Any = None
    sample_weight: Any = None


_UNTRAINED = Training()


class KerasProgram(Program):
    """All its methods are to be called within `isolated`. They raise CallFailed if the model raises."""

    def __init__(
        self,
        model: Any,
        first: Sequence[np.ndarray],
        x: np.ndarray,
        y: np.ndarray,
        training: Training = _UNTRAINED,
    ) -> None:
        self.x = x
        self.y = y
        self.rate, self.batch_size, self.history, self.validation = training[:4]
        self.steps = int(self.history.steps[-1])
        self.optimizer = type(model.optimizer).__name__ if self.steps else ""
        self._training = training
        self._model = model
        self._takes_columns = len(getattr(model, "input_shape", None) or ()) == 2
        self._weights = model.get_weights()
        self._first = dict(zip(map(id, model.weights), first, strict=True))
        self._twins: dict[tuple, Twin] = {}
        self._chain = chain_of(model)
        is_chain = False
        with suppress(CallFailed), self._holding(first):  # its layers may not even fit together in this order
            answers = numbers_of(model(self._inputs(x[:8]), training=False))
            is_chain = np.allclose(self._values(x[:8])[self._chain[-1]], answers, equal_nan=True)
        if not is_chain:
            self._chain = []
        self.layers = [described(block) for block in blocks_of(self._chain)]
        loss: Any = getattr(model, "loss", None)
        loss = keras.losses.get(loss) if isinstance(loss, str) else loss
        name = getattr(getattr(loss, "fn", loss), "__name__", "")
        from_logits = name in _LOSSES and hasattr(loss, "fn") and loss.get_config().get("from_logits", False)
        self.loss = LossInfo(_LOSSES.get(name, "other"), from_logits)

    @contextmanager
    def _holding(self, weights: Sequence[Any]) -> Iterator[None]:
        """Within this scope the model has these weights, and nothing that it does to its variables lasts."""
        pairs = list(zip(self._model.weights, weights, strict=True))
        with learners_code(), keras.StatelessScope(pairs, collect_losses=True):
            yield

    def _inputs(self, x: np.ndarray) -> Any:
        """Shape and cast the rows as `fit` does."""
        rows = x[:, None] if x.ndim == 1 and self._takes_columns else x
        return keras.ops.convert_to_tensor(rows, self._model.compute_dtype if x.dtype.kind == "f" else None)

    def _values(self, x: np.ndarray) -> dict[Any, Floats]:
        values = {}
        passed = keras.ops.cast(self._inputs(x), self._model.compute_dtype)
        for layer in self._chain:
            passed = layer(passed)
            values[layer] = numbers_of(passed).astype(float)
        return values

    def outputs(self, x: np.ndarray) -> Floats:
        with self._holding(self._weights):
            return numbers_of(self._model(self._inputs(x), training=False)).astype(float)

    def layer_values(self, x: np.ndarray) -> list[Floats]:
        with self._holding(self._weights):
            values = self._values(x)
        return [values[block[-1]] for block in blocks_of(self._chain)]

    def first_weights(self) -> list[Floats]:
        return [self._first[id(block[0].kernel)] for block in blocks_of(self._chain)]

    def cost(self, weights: Sequence[Any], rows: Any, *, is_plain: bool = False) -> Any:
        """Return the loss on some training rows. A plain one has no penalty and no weights of rows."""
        with self._holding(weights):
            x, y = self._inputs(self.x[rows]), keras.ops.convert_to_tensor(self.y[rows])
            row_weights = None if is_plain else self._row_weights(self.y)[rows]
            cost = self._model.compute_loss(x, y, self._model(x, training=False), row_weights)
            return keras.ops.mean(cost - sum(self._model.losses) if is_plain else cost)

    def gradient_sizes(self, weights: Sequence[np.ndarray], rows: Any) -> dict[str, float]:
        """Return the length of the gradient of each layer that is trained."""
        tensors = {
            id(each): tensorflow().constant(part)
            for each, part in zip(self._model.weights, weights, strict=True)
        }
        by_layer = {
            layer.name: [tensors[id(each)] for each in layer.trainable_weights]
            for layer in chain_of(self._model)
            if layer.trainable_weights
        }
        with tensorflow().GradientTape() as tape:
            tape.watch(by_layer)
            cost = self.cost(list(tensors.values()), rows)
        with learners_code():
            gradients = tape.gradient(cost, by_layer, unconnected_gradients="zero")
        return {name: float(tensorflow().linalg.global_norm(gradients[name])) for name in by_layer}

    def trained(
        self, change: Change, x: np.ndarray, y: np.ndarray, steps: int, out_of_time: Callable[[], bool]
    ) -> Program | None:
        trial = copy.copy(self)
        trial.steps = 0
        trial._weights = list(self._first.values())
        if not steps and change == Change():
            return trial
        try:
            twin = self._started_twin(change, y)
            trial._model = twin.source()
            trial.loss = LossInfo(change.loss) if change.loss else self.loss
            trial._chain = self._chain and chain_of(trial._model)
            shuffler = np.random.default_rng(0)
            size = min(self.batch_size, len(x))
            columns = [numbers_of(self._inputs(x)), y.astype(np.float32), self._row_weights(y)]
            while trial.steps < steps and not out_of_time():
                stretch = min(steps - trial.steps, max(_FIRST_STEPS, trial.steps), _MOST_STEPS)
                epochs = [shuffler.permutation(len(x)) for _epoch in range(stretch * size // len(x) + 1)]
                rows = np.concatenate(epochs)[: stretch * size].reshape(stretch, size)
                twin.take_steps([column[rows] for column in columns])
                trial.steps += stretch
        except Exception:  # the learner's own layers and losses may raise anything
            return None
        trial._weights = twin.source_weights()
        return trial

    def _row_weights(self, y: np.ndarray) -> np.ndarray:
        weights = np.ones(len(y), np.float32)
        if self._training.class_weight:
            labels = y.argmax(-1) if y.size > len(y) else y.ravel()
            weights *= [self._training.class_weight.get(label, 1) for label in labels]
        if self._training.sample_weight is not None:
            weights *= np.ravel(self._training.sample_weight)  # this raises for other rows than the learner's
        return weights

    def _started_twin(self, change: Change, y: np.ndarray) -> Twin:
        """Tracing is slow, so another rate or other data reuse a twin."""
        config = self._model.optimizer.get_config()
        keeps_schedule = change.rate is None and not isinstance(config["learning_rate"], float)
        key = (replace(change, rate=None, epochs=None), keeps_schedule, y.shape[1:])
        if key not in self._twins:
            model = self._model
            if replace(key[0], loss=None) != Change():
                if not self.layers:
                    raise ValueError("only the layers of a chain can be changed")
                model = ChangedChain(self._chain, change, self._first)
            config["learning_rate"] = config["learning_rate"] if keeps_schedule else self.rate
            optimizer = type(self._model.optimizer).from_config(config)
            self._twins[key] = Twin(model, self._first, optimizer, self._loss(change, y))
        twin = self._twins[key]
        twin.restart()
        if not keeps_schedule:
            twin.optimizer.learning_rate = change.rate or self.rate
        return twin

    def _loss(self, change: Change, y: np.ndarray) -> Any:
        if change.loss == "categorical" and y.size > len(y):
            return "categorical_crossentropy"
        return next((name for name, kind in _LOSSES.items() if kind == change.loss), self._model.loss)

    def code(self, change: Change) -> str:
        lines = []
        for block, settings in changed_settings(self._chain, change):
            lines.append(_written("keras.layers", block[0], settings))
            for layer in replaced_activations(block, settings):
                lines[-1] += "  # " + _("and remove the {layer} layer after it").format(
                    layer=type(layer).__name__
                )
        if change.rate or change.loss:
            loss = self._loss(change, self.y)
            is_object = isinstance(loss, keras.losses.Loss)
            written = (
                _written("keras.losses", loss, {}) if is_object else getattr(loss, "__name__", repr(loss))
            )
            rate = {"learning_rate": rounded(change.rate or self.rate, 3)}
            optimizer = _written("keras.optimizers", self._model.optimizer, rate)
            lines.append(f"model.compile(optimizer={optimizer}, loss={written})")
        if change.epochs:
            lines.append(f"model.fit(..., epochs={change.epochs})")
        return "\n".join(lines)


def _written(module: str, given: Any, changed: dict[str, Any]) -> str:
    """Write the call that makes a Keras object, with the changed arguments and any unusual ones."""
    config = given.get_config()
    arguments = []
    for name, parameter in inspect.signature(type(given)).parameters.items():
        value = changed.get(name, config.get(name))
        is_usual = name == "name" or value in (parameter.default, None, "linear") or isinstance(value, dict)
        if name in changed or not is_usual:
            arguments.append(f"{name}={value!r}")
    return f"{module}.{type(given).__name__}({', '.join(arguments)})"
