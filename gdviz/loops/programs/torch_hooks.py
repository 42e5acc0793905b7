"""Hooks that look at a PyTorch loop: closely for its first steps, and from then on only now and then."""

import logging
import time
import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

_INSPECTED_UPDATES = 3
_MOST_INSPECTED = 300  # backward passes, for a loop that seldom or never updates
_QUICK = 4e-4  # seconds a step, below which noting every cost would slow the loop by nearly a tenth
_handles_by_model: weakref.WeakKeyDictionary[nn.Module, dict[str, Any]] = weakref.WeakKeyDictionary()


class ForwardCall(NamedTuple):
    """A call of the model or of the loss that a backward pass went through."""

    arguments: list[Tensor]
    result: Tensor
    is_activated: bool  # the model's result, or the loss's first argument, is a sigmoid's or a softmax's
    slope: Tensor  # of the loop's cost, by the result


@dataclass
class Pass:
    """One backward pass, and what the loop did up to the next. The dictionaries are by parameter."""

    calls: dict[str, ForwardCall]  # of the "model" and the "loss"
    sizes: dict[str, float] = field(default_factory=dict)  # of this pass's own gradient
    leftovers: dict[str, float] = field(default_factory=dict)  # the size of what .grad already held
    rates: dict[str, float] = field(default_factory=dict)  # how far each that moved went down its gradient
    found: list[bool] | None = None  # whether the optimizer's step found each gradient that it should have

    @property
    def is_update(self) -> bool:
        return bool(self.rates) or self.found is not None


class _Hook(partial):
    """Never raises, changes no value and keeps no recorder alive. A copy or a pickle of it does nothing."""

    def __call__(self, /, *arguments: Any) -> None:
        if not torch.compiler.is_compiling() and (method := self.func()):
            try:
                method(*self.args, *arguments)
            except Exception as error:
                method.__self__.error = error

    def __reduce__(self) -> tuple:
        # Nothing is logged at this level, and a saved model then loads where gdviz is not installed.
        return partial, (logging.getLogger("gdviz").log, logging.NOTSET)


def _hook(method: Callable, *first: Any) -> _Hook:
    return _Hook(weakref.WeakMethod(method), *first)


def _is_activated(value: Tensor) -> bool:
    node = value.grad_fn
    while node and node.name().startswith(("View", "Reshape", "Squeeze", "Unsqueeze", "Select")):
        node = node.next_functions[0][0]
    return bool(node and node.name().startswith(("Sigmoid", "Softmax")))


def _remove(handles: dict[str, Any], kept: tuple = ()) -> None:
    for name in handles.keys() - kept:
        handles.pop(name).remove()


class HookRecorder:
    def __init__(self, model: nn.Module, loss: Any, optimizer: Any) -> None:
        self.model, self.loss, self.optimizer = model, loss, optimizer
        self.error: Exception | None = None
        self.forwards = self.backwards = self.steps = 0
        self.rates: list[float] = []  # the highest of each of the optimizer's groups, in the samples
        self.start: dict[str, Tensor] = {}
        self.costs: dict[int, float] = {}  # by backward pass, where the loss is a module
        self.samples: dict[int, Pass] = {}
        self.inspected: list[Pass] = []  # consecutive passes
        self._passes: list[Pass] | None = self.inspected  # of an inspection that is under way
        self._before: dict[str, tuple[Tensor, Tensor]] = {}  # each parameter and its .grad, at the last pass
        self._calls: dict[str, ForwardCall] = {}
        self._clock = ""  # the parameter whose hook stays, to count the passes
        self._next_sample = 0
        self._looked_away = (0.0, 0)  # the time and the pass
        # A loop may also score its test rows, so its cost is not always the loss's latest value.
        self._losses: deque[Tensor] = deque(maxlen=4)
        self._cost_index = 0
        _remove(_handles_by_model.get(model, {}))
        self._handles = _handles_by_model[model] = {}
        weakref.finalize(self, _remove, self._handles)
        if optimizer:
            self._handles["<step>"] = optimizer.register_step_pre_hook(_hook(self._stepping))
        self._look()

    def inspect_anew(self) -> None:
        """Inspect the next passes too, since the learner may mend the loop and run it again."""
        self._passes = self._passes or []
        self._look()

    def _look(self) -> None:
        self.parameters = dict(self.model.named_parameters())
        for name, value in vars(self.model).items():  # PyTorch overlooks the layers in a plain list
            if isinstance(value, list) and all(isinstance(each, nn.Module) for each in value):
                listed = nn.ModuleList(value).named_parameters(name)
                known = set(self.parameters.values())
                self.parameters |= {key: each for key, each in listed if each not in known}
        for name, parameter in self.parameters.items():
            if name not in self._handles and parameter.requires_grad and not nn.parameter.is_lazy(parameter):
                self._handles[name] = parameter.register_hook(_hook(self._arriving, name))
        for role, module in (("model", self.model), ("loss", self.loss)):
            takes_hooks = isinstance(module, nn.Module) and not isinstance(module, torch.jit.ScriptModule)
            if takes_hooks and f"<{role}>" not in self._handles:
                self._handles[f"<{role}>"] = module.register_forward_hook(_hook(self._called, role))

    def _look_away(self, number: int) -> None:
        """Keep only the hooks that count passes and note costs. In a quick loop, count by the steps alone."""
        (then, earlier), self._looked_away = self._looked_away, (time.process_time(), number)
        is_quick = self.steps == number and time.process_time() - then < _QUICK * (number - earlier)
        _remove(self._handles, ("<step>",) if is_quick else ("<step>", "<loss>", self._clock))

    def _keep_start(self) -> None:
        if not self.start:
            self._look()  # lazy layers have their weights only now
            values = self.model.state_dict() | self.parameters
            self.start = {name: value.detach().clone() for name, value in values.items()}

    def _called(self, role: str, _module: nn.Module, arguments: tuple, result: Any) -> None:
        if not (isinstance(result, Tensor) and result.requires_grad):
            return
        if role == "loss":
            self._losses.appendleft(result.detach())
        is_looking = self._passes is not None or self.backwards == self._next_sample
        if is_looking and arguments and all(map(torch.is_tensor, arguments)):
            self._keep_start()
            self.forwards += role == "model"
            kept = self._losses[0] if role == "loss" else result.detach().to("cpu", copy=True)
            is_activated = _is_activated(arguments[0] if role == "loss" else result)
            call = ([each.detach().cpu() for each in arguments], kept, is_activated)
            result.register_hook(_hook(self._passing, role, call))

    def _passing(self, role: str, call: tuple[list, Tensor, bool], slope: Tensor) -> None:
        self._calls[role] = ForwardCall(*call, slope.detach().to("cpu", copy=True))
        for index, cost in enumerate(self._losses):
            self._cost_index = index if cost is call[1] else self._cost_index

    def _arriving(self, name: str, gradient: Tensor) -> None:
        """Take a parameter's gradient, just before autograd adds it to .grad."""
        self._clock = self._clock or name
        if name == self._clock:
            self._next_pass()
        if sample := self.samples.get(self.backwards - 1):
            gradient = gradient.detach().to_dense()
            sample.sizes[name] = gradient.norm().item()
            if self._passes:
                parameter = self.parameters[name]
                held = torch.zeros_like(gradient) if parameter.grad is None else parameter.grad.to_dense()
                sample.leftovers.setdefault(name, held.norm().item())
                self._before[name] = (parameter.detach().clone(), gradient + held.detach())

    def _next_pass(self) -> None:
        number = self.backwards
        self.backwards += 1
        if self._losses:
            cost = self._losses[self._cost_index]
            self.costs[number] = (cost.mean() if cost.ndim else cost).item()
        if self._passes is not None or number == self._next_sample:
            self.samples[number], self._calls = Pass(self._calls), {}
            rates = [float(group["lr"]) for group in getattr(self.optimizer, "param_groups", [])]
            self.rates = max(self.rates, rates)
            self._next_sample = number + 20 + number // 4  # ever more seldom, to cost the loop little
        elif number + 1 == self._next_sample:
            self._look()
        elif number - 1 in self.samples:
            self._look_away(number)
        if self._passes is not None:
            self._keep_start()
            self._note_moves()
            self._passes.append(self.samples[number])
            updates = sum(each.is_update for each in self._passes)
            if updates >= _INSPECTED_UPDATES or len(self._passes) >= _MOST_INSPECTED:
                self.inspected, self._passes, self._before = self._passes, None, {}

    def _note_moves(self) -> None:
        for name, (old, gradient) in self._before.items():
            move = old - self.parameters[name].detach().to(old)
            if self._passes and move.any():
                self._passes[-1].rates[name] = ((move * gradient).sum() / gradient.square().sum()).item()

    def _stepping(self, _optimizer: Any, arguments: tuple, keywords: dict[str, Any]) -> None:
        self.steps += 1
        if len(self._handles) == 1:
            self.backwards = self.steps
            if self.steps == self._next_sample:
                self._look()
        if self._passes and (last := self._passes[-1]).found is None:
            # A step that is given a closure has yet to compute its gradients.
            names = [] if any(map(callable, (*arguments[1:], *keywords.values()))) else self.owned()
            held = [self.parameters[name].grad for name in names if last.sizes.get(name)]
            last.found = [each is not None and bool(each.to_dense().any()) for each in held]

    def owned(self) -> list[str]:
        """Name the model's parameters that the optimizer has."""
        owned = {each for group in self.optimizer.param_groups for each in group["params"]}
        return [name for name, parameter in self.parameters.items() if parameter in owned]

    def unmoved(self) -> list[str]:
        """Name the parameters that are still as they started, and were never seen to move."""
        moved = {name for each in self.inspected for name in each.rates}
        pairs = {name: (now, self.start.get(name, now)) for name, now in self.parameters.items()}
        return [name for name, (now, old) in pairs.items() if name not in moved and now.to(old).equal(old)]
