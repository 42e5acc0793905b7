"""A copy of a learner's PyTorch model, to be asked and to be trained with a change."""

import copy
import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.diagnosis.program import Change, Layer, LoopHistory, LossInfo, Program
from gdviz.loops.capture.frameworks import CallFailed, learners_code, numbers_of, torch_isolated
from gdviz.loops.programs.torch_loss import ACTIVATIONS, LOSSES, Scoring

_WEIGHTED = {"linear", "conv1d", "conv2d", "conv3d"}
_ACTIVATING = {*ACTIVATIONS, "leaky_relu", "prelu", "elu", "selu", "gelu", "silu", "mish", "softplus"}
_BETWEEN_LAYERS = ("view", "reshape", "flatten", "squeeze", "contiguous", "float", "dropout", "norm", "pool")
_USUAL_LOSSES = {loss.kind: module for module, loss in reversed(LOSSES.items())}


class Training(NamedTuple):
    """How the learner's loop trains its model."""

    scoring: Scoring
    start: dict[str, Tensor]
    optimizer: torch.optim.Optimizer
    rates: list[float]  # of the optimizer's groups
    loss: LossInfo
    batch_size: int
    steps: int


@learners_code()
def copy_of(module: nn.Module, copies: dict[int, Any] | None = None) -> nn.Module:
    """Copy a module to the CPU. `copies` is filled with the copy of each of its parts, by their id."""
    copies = {} if copies is None else copies
    # A module that keeps a layer's values as an attribute cannot be copied with their graph.
    held = [value for each in module.modules() for value in vars(each).values() if isinstance(value, Tensor)]
    copies |= {id(value): value.detach() for value in held if not value.is_leaf}
    return copy.deepcopy(module, copies).cpu()


class _Chain(TorchFunctionMode):
    """Reads the layers of one forward pass, and gives those in `replaced` another activation.

    A list of the model's modules would miss the functions that its own code calls between them.
    """

    def __init__(self, replaced: dict[int, str]) -> None:
        super().__init__()
        self._replaced = replaced
        self.weights: list[Tensor] = []
        self.activations: list[str] = []
        self.values: list[Tensor] = []
        self.is_plain = True

    def __torch_function__(self, function: Any, _types: Any, args: tuple = (), kwargs: Any = None) -> Any:
        name = function.__name__.rstrip("_")
        activates = name in _ACTIVATING - _WEIGHTED and bool(self.values)
        if activates and len(self.values) - 1 in self._replaced:
            return args[0]
        result = function(*args, **kwargs or {})
        if name in _WEIGHTED:
            self.activations.append(self._replaced.get(len(self.values), "linear"))
            result = ACTIVATIONS[self.activations[-1]](result)
            self.weights.append(args[1])
            self.values.append(result)
        elif activates:
            self.activations[-1] = name
            self.values[-1] = result
        elif isinstance(result, Tensor) and not any(part in name for part in _BETWEEN_LAYERS):
            self.is_plain = False
        return result


class TorchProgram(Program):
    """Made from a model and its data alone, it has an unknown loss and takes no trials."""

    def __init__(
        self, model: nn.Module, x: np.ndarray, y: np.ndarray, training: Training | None = None
    ) -> None:
        self.x, self.y = x, y
        self.loss = training.loss if training else LossInfo("other")
        self.batch_size = training.batch_size if training else len(x)
        self.steps = training.steps if training else 0
        self.optimizer = type(training.optimizer).__name__ if training else ""
        self.rate = max(training.rates) if training else math.nan
        self.history = LoopHistory(np.empty(0, int), np.empty(0))  # it is asked only for a validation cost
        self._training = training
        self._activation = training.scoring.activation if training else "linear"  # applied by the loop
        self._original = model
        self._model = copy_of(model)
        self._replaced: dict[int, str] = {}
        chain = self._asked(x[:2])[1]
        owners = {id(getattr(module, "weight", None)): name for name, module in self._model.named_modules()}
        self._names = [owners.get(id(weight)) for weight in chain.weights]
        is_plain = chain.is_plain and None not in self._names and len(set(self._names)) == len(self._names)
        found = zip(self._names, chain.weights, chain.activations, strict=True) if is_plain else ()
        self.layers = [Layer(name or "model", len(weight), activation) for name, weight, activation in found]

    def _tensor(self, x: np.ndarray) -> Tensor:
        is_indexed = any(isinstance(module, nn.Embedding) for module in self._model.modules())
        return torch.tensor(x, dtype=None if is_indexed else next(self._model.parameters()).dtype)

    @learners_code()
    def _asked(self, x: np.ndarray) -> tuple[Tensor, _Chain]:
        rows = self._tensor(x)
        self._model.eval()
        with torch_isolated(), torch.no_grad(), _Chain(self._replaced) as chain:
            return ACTIVATIONS[self._activation](self._model(rows)), chain

    @learners_code()
    def outputs(self, x: np.ndarray) -> Floats:
        return numbers_of(self._asked(x)[0]).reshape(len(x), -1).astype(float)

    def layer_values(self, x: np.ndarray) -> list[Floats]:
        chain = self._asked(x)[1]
        return [
            numbers_of(values.movedim(1, -1) if weight.ndim > 2 else values).astype(float)
            for values, weight, _layer in zip(chain.values, chain.weights, self.layers, strict=False)
        ]

    def first_weights(self) -> list[Floats]:
        keys = [f"{name}.weight".lstrip(".") for name in self._names[: len(self.layers)]]
        start = self._training.start if self._training else {}
        return [numbers_of(start[key]).T.astype(float) for key in keys if key in start]

    def trained(
        self, change: Change, x: np.ndarray, y: np.ndarray, steps: int, out_of_time: Callable[[], bool]
    ) -> Program | None:
        changes_layers = change.hidden_activation or change.output_activation or change.output_units
        if self._training is None or (changes_layers and not self.layers):
            return None
        trial = copy.copy(self)
        trial.x, trial.y = x, y
        try:
            with torch_isolated():
                optimizer = trial._restart(self._training, change)
                trial._train(optimizer, trial._reshape(self._training.scoring, change), steps, out_of_time)
        except (CallFailed, RuntimeError, ValueError, LookupError):  # the changed parts do not fit
            return None
        return trial

    def _restart(self, training: Training, change: Change) -> torch.optim.Optimizer:
        """Put a new copy of the model back at its start, and return a new optimizer for it."""
        copies: dict[int, Any] = {}
        self._model = copy_of(self._original, copies)
        self._model.load_state_dict(training.start, strict=False)
        if change.usual_weights:
            for module in self._model.modules():
                getattr(module, "reset_parameters", lambda: None)()
        groups = []
        for group, rate in zip(training.optimizer.param_groups, training.rates, strict=True):
            parameters = [copies[id(each)] for each in group["params"] if id(each) in copies]
            groups.append(group | {"params": parameters, "lr": change.rate or rate})
        return type(training.optimizer)(groups)

    def _reshape(self, scoring: Scoring, change: Change) -> Scoring:
        """Change the copy's activations and its last layer, and return how to score it."""
        last = len(self.layers) - 1
        self._replaced = (
            dict.fromkeys(range(last), change.hidden_activation) if change.hidden_activation else {}
        )
        if change.output_units:
            layer = self._model.get_submodule(self._names[last])
            fresh = nn.Linear(layer.weight.shape[1], change.output_units, dtype=layer.weight.dtype)
            for name, parameter in layer.named_parameters():
                parameter.data = getattr(fresh, name).data
        if activation := self._output_activation(change):
            self._replaced[last] = activation
        if not change.loss:
            return replace(scoring, activation="linear")
        self.loss = LOSSES[_USUAL_LOSSES[change.loss]]
        outputs = self._asked(self.x[:2])[0]
        has_numbers = change.loss == "categorical" and self.y.size == len(self.y)
        targets = ((), torch.long) if has_numbers else (outputs.shape[1:], outputs.dtype)
        return Scoring(_USUAL_LOSSES[change.loss](), "linear", outputs.shape[1:], *targets)

    def _output_activation(self, change: Change) -> str | None:
        """PyTorch's cross-entropies apply the sigmoid or the softmax themselves."""
        takes_logits = change.loss in ("binary", "categorical")
        return "linear" if takes_logits and self.layers else change.output_activation

    def _train(self, optimizer: Any, scoring: Scoring, steps: int, out_of_time: Callable[[], bool]) -> None:
        x, y = self._tensor(self.x), torch.tensor(self.y)
        size = min(self.batch_size, len(x))
        batches: list[Tensor] = []

        def descend() -> Tensor:
            optimizer.zero_grad()
            with _Chain(self._replaced) if self._replaced else nullcontext():
                outputs = ACTIVATIONS[self._activation](self._model(x[batches[-1]]))
            cost = scoring.factor * scoring.cost(outputs, y[batches[-1]])
            cost.backward()
            return cost

        self._model.train()
        self.steps = 0
        while self.steps < steps and not out_of_time():
            # A short last batch is left out, since batch norm refuses a single row.
            batches = batches or list(torch.randperm(len(x)).split(size))[: len(x) // size]
            optimizer.step(descend)
            batches.pop()
            self.steps += 1

    def code(self, change: Change) -> str:
        lines = []
        if change.hidden_activation:
            place = _("as the activation of each layer but the last")
            lines.append(f"nn.{ACTIVATIONS[change.hidden_activation]}  # {place}")
        if change.usual_weights:
            lines.append("layer.reset_parameters()  # " + _("for each layer, in place of your own start"))
        activation = self._output_activation(change)
        if change.output_units or (activation and activation != self.layers[-1].activation):
            inputs = self._model.get_submodule(self._names[-1]).weight.shape[1]
            layer = f"nn.Linear({inputs}, {change.output_units or self.layers[-1].units})"
            ending = "" if activation in (None, "linear") else f", nn.{ACTIVATIONS[str(activation)]}"
            lines.append(f"{layer}{ending}  # " + _("as the model's end, with no activation after it"))
        if change.loss:
            lines.append(f"criterion = nn.{_USUAL_LOSSES[change.loss].__name__}()")
        if change.rate:
            lines.append(f"lr={change.rate:g}  # " + _("as the learning rate of your optimizer or update"))
        if change.epochs:
            lines.append(f"for epoch in range({change.epochs}):")
        return "\n".join(lines)
