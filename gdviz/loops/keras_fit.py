"""Keras's `fit`, watched through a callback. Keras takes the steps, so only the model is judged."""

import inspect
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial, wraps
from typing import Any, TypeVar

import keras  # the learner's own, since this module is imported only once they ask for a callback
import numpy as np

from gdviz.core.arrays import spread
from gdviz.core.catalog.optimizers import OPTIMIZERS
from gdviz.core.catalog.outputs import costs_for
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.text import rounded, short
from gdviz.diagnosis.program import LoopHistory
from gdviz.loops.capture.arguments import WatchArguments
from gdviz.loops.capture.frameworks import CallFailed, arrays_of, isolated, plain
from gdviz.loops.capture.recorder import STOPPED
from gdviz.loops.checks.report import Check
from gdviz.loops.checks.setting import KERAS_BATCH
from gdviz.loops.programs.judging import with_troubles
from gdviz.loops.programs.keras_program import KerasProgram, Training
from gdviz.loops.watch import cached_until_progress, run_along
from gdviz.training.auto import make_plan
from gdviz.training.run import Run

T = TypeVar("T")
_KEPT_VALUES = 5_000_000  # weights of all epochs together; the first ones are kept in any case
_MEASURED_EPOCHS = 12  # at which each layer's gradient is computed
_MEASURED_ROWS = 256
_SAME_COST = 1e-3  # relative, between float32 in Keras and float64 in gdviz
_DRAWN_MODELS = ("linear", "logistic", "softmax")
_FIT_ARGUMENTS = ("x", "y", "batch_size", "validation_data", "class_weight", "sample_weight")
_CONSTANTS = {"beta1": "beta_1", "beta2": "beta_2", "accumulator": "initial_accumulator_value"}


def _kept(method: Callable[[Any], T]) -> Callable[[Any], T]:
    """Run a method apart from the learner's own Keras, and keep its result until the next epoch."""
    return cached_until_progress(wraps(method)(lambda fit: isolated(partial(method, fit))))


class KerasFit(keras.callbacks.Callback):
    """It notes each epoch and not each batch, which would slow `fit` down."""

    def __init__(self, arguments: WatchArguments) -> None:
        super().__init__()
        self._arguments = arguments
        self._optimizer = None
        self._is_starting = False
        self._steps = [0]
        self._reason = ""  # why a note could not be taken
        self.progress = 0

    def on_train_begin(self, logs: Any = None) -> None:
        # Keras tells a callback nothing of its data, batches or weights of rows, but `fit` holds them.
        frame = inspect.currentframe()
        while frame and not (frame.f_code.co_name == "fit" and "validation_split" in frame.f_locals):
            frame = frame.f_back
        self._fit: dict[str, Any] = {name: frame and frame.f_locals.get(name) for name in _FIT_ARGUMENTS}
        self._is_starting = True

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        if self._is_starting:  # by now any other callback has set the rate
            self._is_starting = False
            self._note(self._start)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._note(self._end_epoch, logs)

    def _note(self, take: Callable[..., None], *arguments: Any) -> None:
        self.progress += 1
        try:
            take(*arguments)
        except Exception as error:  # an unusual model must still train, and the check tells of this
            self._reason = self._reason or _(STOPPED).format(step=self.steps, reason=error)

    def _start(self) -> None:
        """A second `fit` goes on with the same run, unless the model is new or was compiled again."""
        optimizer = self.model.optimizer
        if optimizer is not self._optimizer:
            x = self._fit["x"]
            first_input = x.element_spec[0] if isinstance(getattr(x, "element_spec", None), tuple) else x
            if not self.model.built and hasattr(first_input, "shape"):
                # Its first step would build it in just this way, but too late to show its first weights.
                self.model.build_from_config({"input_shape": (None, *first_input.shape[1:])})
            self._weights = [self.model.get_weights()]
            self._first_iteration = int(optimizer.iterations)
            self._steps = [0]
            self._costs: list[tuple[float, float]] = []
            self._rate = float(optimizer.learning_rate)
            self._optimizer = optimizer
            self._reason = ""

    def _end_epoch(self, logs: Any) -> None:
        optimizer = self.model.optimizer
        self._costs.append((logs["loss"], logs.get("val_loss", np.nan)))
        self._steps.append(int(optimizer.iterations) - self._first_iteration)
        self._rate = max(self._rate, float(optimizer.learning_rate))  # a warm-up begins near 0
        if len(self._steps) * sum(part.size for part in self._weights[0]) <= _KEPT_VALUES:
            self._weights.append(self.model.get_weights())

    @property
    def steps(self) -> int:
        return self._steps[-1]

    def record(self, watched: tuple, cost: Any, batch: Any) -> None:
        """The callback sees all that is needed."""

    def _training_rows(self) -> tuple[Any, Any]:
        """Reading a dataset or a generator would change what it gives next, so the watch's rows stand in."""
        x, y = self._fit["x"], self._fit["y"]
        return (self._arguments.x, self._arguments.y) if y is None else (plain(x), plain(y))

    def _reported(self) -> LoopHistory:
        """Return the costs that Keras has reported, which begin with the first epoch's."""
        if not self.steps:
            message = _("Nothing has been watched: model.fit has not finished an epoch with this callback.")
            raise InputError(self._reason or message)
        costs, validation = np.array([(np.nan, np.nan), *self._costs]).T
        return LoopHistory(np.array(self._steps), costs, None if np.isnan(validation).all() else validation)

    @_kept
    def _program(self) -> KerasProgram | None:
        """Return None unless the model takes one array and gives one, and its training rows can be seen."""
        fit, reported = self._fit, self._reported()
        if (rows := arrays_of(self._training_rows())) is None:
            return None
        is_dataset = fit["y"] is None
        size = min(fit["batch_size"] or KERAS_BATCH, len(rows[0]))
        if is_dataset:
            size = math.ceil(len(rows[0]) / self._steps[1])
        validation = arrays_of(fit["validation_data"])
        weights = fit["class_weight"], fit["sample_weight"]
        training = Training(rounded(self._rate, 6), size, reported, validation, *weights)
        program = KerasProgram(self.model, self._weights[0], *rows, training)
        with suppress(CallFailed):
            program.outputs(program.x[:1])
            cost = float(program.cost(self.model.get_weights(), _some_rows(program)))
            # A dataset may scale or recode the rows that the watch was given, and then the costs differ.
            if not is_dataset or min(self._costs)[0] / 2 <= cost <= 2 * self._costs[-1][0]:
                return program
        return None

    @property
    @_kept
    def history(self) -> LoopHistory:
        """Keras reports no cost for the start, so that is computed. Without it, the start is left out."""
        history = self._reported()
        sizes: dict[str, np.ndarray] = {}
        if program := self._program():
            history.cost[0] = program.cost(self._weights[0], _some_rows(program))
            kept = dict(enumerate(self._weights)) | {len(self._costs): self.model.get_weights()}
            for note in np.array(list(kept))[spread(len(kept), _MEASURED_EPOCHS)]:
                with suppress(CallFailed):  # only TensorFlow is asked for gradients
                    for name, size in program.gradient_sizes(kept[note], _some_rows(program)).items():
                        sizes.setdefault(name, np.full(len(self._steps), np.nan))[note] = size
        notes = slice(0 if program else 1, None)
        parameters = None
        if self._weights[0] and len(self._weights) == len(self._steps):
            parameters = np.array([np.concatenate(each, axis=None) for each in self._weights[notes]], float)
        validation = None if history.validation_cost is None else history.validation_cost[notes]
        return LoopHistory(history.steps[notes], history.cost[notes], validation, sizes, parameters)

    @_kept
    def check(self) -> Check:
        program = self._program()
        loss = self.model.loss
        loss = loss if isinstance(loss, str) else getattr(loss, "__name__", type(loss).__name__)
        reading = _("Keras: {optimizer}, rate {rate}, {loss}. A step of the fit's picture is an epoch.")
        reading = reading.format(optimizer=type(self._optimizer).__name__, rate=short(self._rate), loss=loss)
        given = self._arguments.given
        assumed = {name: value for name, value in self._settings().items() if name not in given}
        sentence = _("The steps are right, since Keras takes them.")
        check = Check("right", None, sentence, reading, assumed=assumed)
        if not type(self.model).train_step.__module__.startswith("keras."):
            message = _(
                "gdviz cannot decide: the model has its own train_step. Without that, Keras takes the steps."
            )
            return replace(check, outcome="undecided", cause="unknown", message=message)
        if program is None:
            sentence = _(
                "The model itself was not judged: for that, give model.fit one array as x and one as y."
            )
            return check.saying(sentence)
        return with_troubles(check, program).saying(self._reason)

    def _settings(self) -> dict[str, Any]:
        """Return what gdviz's own options can say of this run."""
        config = self.model.optimizer.get_config()
        name = type(self._optimizer).__name__.lower()
        if name == "sgd":
            name = "nesterov" if config["nesterov"] else "momentum" if config["momentum"] else "gd"
        settings: dict[str, Any] = {"learning_rate": rounded(self._rate, 6)}
        if name in OPTIMIZERS:
            settings["optimizer"] = name
            settings |= {key: config[_CONSTANTS.get(key, key)] for key in OPTIMIZERS[name].keras.constants}
        program = self._program()
        if program and program.batch_size < len(program.x):
            settings["batch_size"] = program.batch_size
        is_dense = program and all(weights.ndim == 2 for weights in program.first_weights())
        if program and is_dense and (hidden := program.layers[:-1]):
            settings["hidden"] = tuple(layer.units for layer in hidden)
            if len({layer.activation for layer in hidden}) == 1:
                settings["activation"] = hidden[0].activation
        return settings

    @_kept
    def runs(self) -> tuple[Run]:
        """Draw the weights of each epoch on that model of gdviz which gives the same costs as Keras."""
        program, path = self._program(), self.history.parameters
        no_picture = InputError(_("gdviz has no picture of this model's fit."))
        if program is None or path is None or not np.isfinite(path[0]).all():
            raise no_picture
        objective, spec = self._arguments.problem_for(*self._training_rows())
        has_bias = any(part.ndim == 1 for part in self._weights[0])
        settings = self._settings() | {"scale": "none", "start": path[0].tolist(), "bias": has_bias}
        settings |= {"batch_size": None, "epochs": len(path) - 1}  # a step of the picture is an epoch
        notes = [0, np.flatnonzero(np.isfinite(path).all(1))[-1] // 2]
        costs = [float(program.cost(self._weights[note], slice(None), is_plain=True)) for note in notes]
        for model, cost in ((name, cost) for name in _DRAWN_MODELS for cost in costs_for(name)):
            with suppress(InputError):  # this model or cost does not suit the data or the weights
                drawn = spec.changed(**settings, model=model, cost=cost)
                plan = make_plan(objective.changed(drawn), drawn)
                if np.allclose([plan.objective.cost(path[note]) for note in notes], costs, _SAME_COST):
                    return (run_along(plan, path),)
        raise no_picture


def _some_rows(program: KerasProgram) -> np.ndarray:
    return np.random.default_rng(0).permutation(len(program.y))[:_MEASURED_ROWS]
