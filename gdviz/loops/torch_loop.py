"""The check of a watched PyTorch loop: first its steps, then its loss, and then its model."""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.text import listing
from gdviz.diagnosis.program import LoopHistory, LossInfo
from gdviz.loops.capture.frameworks import numbers_of, torch_isolated
from gdviz.loops.capture.recorder import STOPPED
from gdviz.loops.checks.report import Check
from gdviz.loops.programs.judging import with_troubles
from gdviz.loops.programs.torch_hooks import ForwardCall, HookRecorder, Pass
from gdviz.loops.programs.torch_loss import LOSSES, Scoring, scoring_of
from gdviz.loops.programs.torch_program import TorchProgram, Training, copy_of
from gdviz.loops.watch import cached_until_progress

_VISIBLE_MOVE = 100  # times a parameter's rounding; a smaller step by hand may be lost in it
_NO_BACKWARD = N_(
    "No gradient reaches the model. Call loss.backward() in every step, and compute the loss from the "
    "model's own output, without detach(), argmax() or torch.tensor()."
)
_ERASED = N_("optimizer.step() finds no gradient. The order is zero_grad(), backward(), and then step().")
_WASTED = N_(
    "Most gradients are set back to zero before any step has used them. Check that the update, or "
    "optimizer.step(), is inside the loop over the batches."
)
_LEFT_OUT = N_(
    "These parameters get a gradient but are never updated: {names}. Give them to the optimizer or to your "
    "update; a list of layers must be an nn.ModuleList. To freeze them on purpose, set requires_grad to "
    "False."
)
_TOO_FEW = N_("Too few updates were seen. Put gdviz.watch before the loop, and let that take three steps.")
_OTHER_STEPS = N_("gdviz cannot follow the steps. Give it the loop's optimizer as optimizer=.")
_OTHER_LOSS = N_(
    "The steps follow the gradient, but gdviz cannot follow the loss. Use a loss such as "
    "criterion = nn.MSELoss(), call it as criterion(output, y), and pass it as loss=."
)
_ONE_FORWARD = N_("The model was called only once. Compute its output and the loss anew in every step.")
_NO_LOGARITHM = N_("But NLLLoss takes logarithms of probabilities: end the model in nn.LogSoftmax(dim=1).")
_NOT_JUDGED = N_(
    "The model was not judged. For that, give gdviz.watch the very x and y that the loop trains on, and as "
    "loss= a function that makes the loop's cost from model(x) and y."
)


def _updates(passes: list[Pass]) -> list[list[Pass]]:
    """Group the passes by the update that they lead to."""
    ends = [index + 1 for index, each in enumerate(passes) if each.is_update]
    return [passes[first:end] for first, end in pairwise([0, *ends])]


def _fault_of_steps(seen: HookRecorder) -> Check | None:
    passes = seen.inspected
    updates = _updates(passes)
    unmoved = seen.unmoved()
    has_gradient = any(size > 0 for each in passes for size in each.sizes.values())
    is_still = not updates and len(unmoved) == len(seen.parameters)
    if is_still and max(seen.forwards, len(passes)) > 2 and (has_gradient or not passes):
        return Check.wrong("not-updated", "" if passes else _(_NO_BACKWARD))
    if any(each.found and not any(each.found) for each in passes):
        return Check.wrong("not-updated", _(_ERASED))
    # One such pass may serve another end, as in a GAN.
    wasted = [sum(not any(each.leftovers.values()) for each in group[1:]) for group in updates or [passes]]
    if has_gradient and min(wasted) > 1:
        return Check.wrong("not-updated", _(_WASTED))
    if len(updates) < 2:
        return Check.undecided(_(_TOO_FEW))
    if seen.forwards == 1 and all("model" in each.calls for each in passes):
        return Check.wrong("unknown", _(_ONE_FORWARD))
    for before, update in pairwise(updates):
        for name in before[-1].rates:
            held = [each.leftovers.get(name, 0) for each in update]
            # A loop that takes its gradients from autograd.grad leaves an old .grad just as it was.
            if min(held) > 0 and held[0] != before[-1].leftovers.get(name):
                return Check.wrong("gradient-not-reset")
    first = updates[0][-1]
    if left_out := tuple(name for name in unmoved if _should_move(seen, first, name)):
        return Check.wrong("not-updated", _(_LEFT_OUT).format(names=listing(left_out)), left_out[0])
    if first.found is None and all(rate < 0 for each in passes for rate in each.rates.values()):
        return Check.wrong("wrong-sign")
    if first.found is None and not all(rate > 0 for rate in first.rates.values()):
        return Check.undecided(_(_OTHER_STEPS))
    return None


def _should_move(seen: HookRecorder, update: Pass, name: str) -> bool:
    """Tell whether a parameter that stays where it started was left out of the update."""
    size = update.sizes.get(name, 0)
    if update.found is not None:
        return size > 0 and name not in seen.owned()
    rounding = torch.finfo(seen.start[name].dtype).eps * seen.start[name].norm().item()
    return min(update.rates.values()) * size > _VISIBLE_MOVE * rounding


class TorchLoop:
    """A loop that is watched by hooks, with nothing of gdviz in it."""

    def __init__(self, x: Any, y: Any, model: Any, loss: Any, optimizer: Any) -> None:
        if isinstance(loss, type) or not isinstance(optimizer, torch.optim.Optimizer | None):
            line = "gdviz.watch(x, y, model=model, loss=nn.MSELoss(), optimizer=optimizer)"
            raise InputError(_("Give the loop's own loss function and optimizer: {line}").format(line=line))
        self._x, self._y = x, y
        self._seen = HookRecorder(model, loss, optimizer)

    @property
    def progress(self) -> object:
        return self._seen.backwards, self._seen.forwards

    @property
    def steps(self) -> int:
        updates = _updates(self._seen.inspected)
        return self._seen.steps or self._seen.backwards // (len(updates[-1]) if updates else 1)

    def record(self, watched: tuple, cost: Any, batch: Any) -> None:
        """The hooks have seen all of this already."""

    def runs(self) -> tuple:
        raise InputError(_("gdviz draws only the history of a PyTorch loop."))

    @cached_property
    def _row_numbers(self) -> dict[int, int]:
        return {hash(row.tobytes()): number for number, row in enumerate(np.asarray(self._x, np.float32))}

    def _targets(self, call: ForwardCall) -> Tensor | None:
        """Look up the targets of a batch. Return None if its rows are not those of x."""
        with suppress(ValueError, TypeError, LookupError):
            x, y = np.asarray(self._x, np.float32), np.asarray(self._y)
            rows = numbers_of(call.arguments[0]).astype(np.float32).reshape(-1, *x.shape[1:])
            is_whole = np.array_equal(rows, x)
            return torch.tensor(
                y if is_whole else y[[self._row_numbers[hash(row.tobytes())] for row in rows]]
            )
        return None

    def _scoring(self) -> tuple[Scoring, LossInfo, ForwardCall, bool] | None:
        """Read how the loss is used, with a call that shows it, and whether that is on rows of x and y."""
        loss = self._seen.loss
        loss = copy_of(loss) if isinstance(loss, torch.nn.Module) else loss
        passes = [each.calls for each in self._seen.inspected[:3]]
        calls = [each["model"] for each in passes if "model" in each]
        looked_up = [targets for call in calls if (targets := self._targets(call)) is not None]
        direct = None
        if passes and (scored := passes[0].get("loss")) and len(scored.arguments) == 2:
            outputs, y = scored.arguments
            shape = y.shape[1:] if y.numel() > 1 else outputs.shape[1:]  # a single row cannot broadcast
            scoring = Scoring(loss, "linear", outputs.shape[1:], shape, y.dtype, scored.slope.sum().item())
            direct = scoring, LOSSES.get(type(loss), LossInfo("other")), scored, False
        # Under a cross-entropy, only the score of a row's own class has a negative slope.
        for targets in (looked_up, [torch.atleast_2d(call.slope).argmin(-1) for call in calls]):
            if not (direct and direct[0].broadcasts()) and (found := scoring_of(loss, calls, targets)):
                return *found, calls[0], targets is looked_up
        return direct

    @property
    def history(self) -> LoopHistory:
        """Hold the cost by step, and gradient sizes that are interpolated between the samples."""
        seen = self._seen
        costs = dict(seen.costs)
        with torch_isolated():
            # A function has no hooks, so its value is worked out where the model's output was kept.
            read = None if costs else self._scoring()
            for number, sample in seen.samples.items():
                if read and (call := sample.calls.get("model")) and (y := self._targets(call)) is not None:
                    costs[number] = read[0].cost(call.result, y).item()
        numbers = np.array(list(costs or seen.samples), int)
        steps, first = np.unique(numbers * self.steps // max(seen.backwards, 1), return_index=True)
        numbers = numbers[first]
        sizes: dict[str, np.ndarray] = {}
        for name in seen.parameters if seen.samples else ():
            own = [sample.sizes.get(name, 0.0) for sample in seen.samples.values()]
            layer = name.rpartition(".")[0] or "model"
            sizes[layer] = np.hypot(sizes.get(layer, 0), np.interp(numbers, list(seen.samples), own))
        return LoopHistory(steps, np.array([costs.get(number, np.nan) for number in numbers]), None, sizes)

    @cached_until_progress
    def check(self) -> Check:
        with torch_isolated():
            check = self._check()
        self._seen.inspect_anew()
        return check

    def _check(self) -> Check:
        if error := self._seen.error:
            return Check.undecided(_(STOPPED).format(step=self.steps, reason=error))
        if fault := _fault_of_steps(self._seen):
            return fault
        if (read := self._scoring()) is None:
            return Check.undecided(_(_OTHER_LOSS))
        scoring, loss, call, is_of_data = read
        if scoring.broadcasts():
            return Check.wrong("broadcast")
        if loss.from_logits and (call.is_activated or scoring.activation in ("sigmoid", "softmax")):
            return Check.wrong("extra-activation")
        is_maximized = getattr(self._seen.optimizer, "defaults", {}).get("maximize", False)
        # An absolute error's slopes are mere signs, which other targets could give just as well.
        if loss.kind not in ("other", "absolute") and (scoring.factor < 0) != is_maximized:
            return Check.wrong("wrong-sign")
        check = Check("right", None, _("Your loop's steps are right."))
        if loss == LOSSES[torch.nn.NLLLoss] and call.is_activated and scoring.activation == "linear":
            return replace(check.saying(_(_NO_LOGARITHM)), troubles=("wrong-loss",))
        if not is_of_data:
            return check.saying(_(_NOT_JUDGED))
        return with_troubles(check, self._program(scoring, loss, call))

    def _program(self, scoring: Scoring, loss: LossInfo, call: ForwardCall) -> TorchProgram:
        seen = self._seen
        x, batch = np.asarray(self._x), call.arguments[0]
        if batch.ndim > 1 and batch[0].numel() == x[0].size:
            x = x.reshape(-1, *batch.shape[1:])
        updates = _updates(seen.inspected)
        accumulated = 1 + sum(any(each.leftovers.values()) for each in updates[-1][1:])
        scoring = replace(scoring, factor=scoring.factor * accumulated)
        optimizer, rates = seen.optimizer, seen.rates
        if not seen.steps:  # it is updated by hand
            optimizer = torch.optim.SGD(seen.model.parameters())
            rates = [float(np.median(list(updates[0][-1].rates.values())))]
        batch_size = accumulated * batch.numel() // x[0].size
        training = Training(scoring, seen.start, optimizer, rates, loss, batch_size, self.steps)
        return TorchProgram(seen.model, x, np.asarray(self._y), training)
