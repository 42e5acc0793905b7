"""A loop with a call of `watch(...)` in it. It is held against its own cost, and replayed on gdviz's."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.text import short
from gdviz.diagnosis.program import LoopHistory
from gdviz.loops.capture.arguments import WatchArguments
from gdviz.loops.capture.frameworks import CallFailed, arrays_of, is_keras, isolated
from gdviz.loops.capture.recorder import Recorder, Recording
from gdviz.loops.checks.architecture import OtherSettings, architecture_of
from gdviz.loops.checks.check import check_loop
from gdviz.loops.checks.known_costs import Guess
from gdviz.loops.checks.own_cost import FEWEST_STEPS, OwnCostJudge, OwnVerdict
from gdviz.loops.checks.report import NO_LOOP_FITS, Check, in_words
from gdviz.loops.logs.matrices import in_order, typed_names
from gdviz.loops.programs.judging import with_troubles
from gdviz.loops.watch import cached_until_progress, run_along
from gdviz.training.run import Run

_FAR = 1e5  # times a usual size; only a run that diverges has such parameters
_GIVE_COST = N_(
    "To settle it, give your cost as a function of what you watch: gdviz.watch(x, y, cost=my_cost)."
)
_USUAL = (("bias", True), ("hidden", None))  # and so not worth a mention


class HandLoop:
    def __init__(self, arguments: WatchArguments) -> None:
        self.arguments = arguments
        self._recorder = Recorder(arguments.cost)
        self.record = self._recorder.record

    @property
    def steps(self) -> int:
        return self._recorder.steps

    @property
    def progress(self) -> object:
        return self._recorder.runs, self.steps

    @property
    def history(self) -> LoopHistory:
        _variables, path, costs, _batches = self._recorder.recording()
        with suppress(InputError):  # where gdviz can draw the loop, it knows the costs that it was not given
            if np.isnan(costs).all() and (own := self.runs()[0]).trace.ending != "diverged":
                costs[: len(path)] = own.trace.cost[-len(path) :]
        is_whole = path.size and len(path) == self.steps
        return LoopHistory(np.arange(self.steps), costs, parameters=path if is_whole else None)

    @cached_until_progress
    def check(self) -> Check:
        recording = self._recorder.recording()
        with np.errstate(all="ignore"):
            check = self._of_other_model(recording) or self._leftover(recording) or self._of_steps(recording)
        return check.saying(self._recorder.stopped)

    def _of_other_model(self, recording: Recording) -> Check | None:
        """The steps of a Keras or PyTorch model may be beyond gdviz, but the model can still be asked."""
        variables = recording.variables
        if variables.model is None or self.arguments.cost:
            return None
        try:
            architecture_of(variables, self.arguments)
            return None
        except OtherSettings:
            return None
        except InputError as refusal:
            sentence = _("gdviz cannot decide whether the steps are right. {reason}").format(reason=refusal)
        check = Check.undecided(sentence).saying(_better_watch(variables.model))
        if (rows := arrays_of((self.arguments.x, self.arguments.y))) is None:
            return check
        with suppress(CallFailed):  # the model may not take these rows as they are
            if is_keras(variables.model):
                from gdviz.loops.programs.keras_program import KerasProgram

                first = variables.arrays(recording.path[0])
                return isolated(lambda: with_troubles(check, KerasProgram(variables.model, first, *rows)))
            from gdviz.loops.programs.torch_program import TorchProgram

            return with_troubles(check, TorchProgram(variables.model, *rows))
        return check

    def _leftover(self, recording: Recording) -> Check | None:
        size = np.abs(recording.path[0]).max(initial=0)
        data = self.arguments.matrices
        if data is None or size < _FAR * np.prod([1 + np.abs(values).max() for values in data]):
            return None
        sentence = _(
            "The parameters are as large as {size} from the start, as if left over from a run that diverged. "
            "Set them to their first values again before the loop."
        )
        return replace(Check.undecided(sentence.format(size=short(size))), troubles=("leftover-start",))

    def _of_steps(self, recording: Recording) -> Check:
        judge = OwnCostJudge(recording, self.arguments)
        own = judge.verdict()
        options = own.replay_options if own else {}
        replayed = None
        try:
            if options is not None:
                replayed = self._replayed(recording, options, judge.guesses)
        except InputError as refusal:
            if own is None and self.arguments.cost is None:
                raise InputError(f"{refusal} {self._what_would_settle(recording, judge)}") from None
        if own is not None:
            return _joined(own, replayed, recording)
        check = replayed or Check.undecided(_(NO_LOOP_FITS))
        return check.saying(self._what_would_settle(recording, judge) if check.outcome == "undecided" else "")

    def _what_would_settle(self, recording: Recording, judge: OwnCostJudge) -> str:
        if len(recording.path) < FEWEST_STEPS:
            return _("Call watch in the loop, once after each update, for ten steps or more.")
        if self.arguments.spec.batch_size and not recording.batches:
            return _("To settle it, pass each update's rows too: watch(W, b, batch=(x_batch, y_batch)).")
        if recording.variables.model is not None:
            return _better_watch(recording.variables.model)
        if judge.may_skip_updates:
            return _("With batches, watch each update, not each epoch: watch(W, b, batch=(x_batch, y_batch))")
        if self.arguments.cost is None and not recording.batches:
            return _(_GIVE_COST)
        return _(
            "To settle it, check one gradient: gdviz.check_gradient(my_cost, my_gradient, W, b). A watch "
            "needs to see every update, and its batch if it has one."
        )

    def _replayed(self, recording: Recording, inferred: dict[str, Any], guesses: Sequence[Guess]) -> Check:
        """Check the loop against gdviz's own, with the options that its own cost has shown."""
        network = architecture_of(recording.variables, self.arguments, guesses)
        described = network.settings | network.choices[0] if network else {}
        seen = described | inferred
        objective, told = self.arguments.problem
        spec = told.changed(**seen, start=told.start)
        objective = objective.changed(spec)
        train = objective.model.examples.train if objective.model else None
        log = recording.log(train, network and network.orders)
        if log.batch_rows is not None and log.batch_rows.shape[1] != spec.batch_size:
            seen["batch_size"] = log.batch_rows.shape[1]
            spec = spec.changed(batch_size=seen["batch_size"], start=spec.start)
        keys = recording.variables.keys
        if set(keys) <= set(typed_names(objective)) and len(keys) == recording.variables.size:
            log = replace(log, parameter_indices=tuple(map(objective.names.index, keys)))
        check = check_loop(log, objective, spec, guesses=network and network.choices[1:])
        used = check.overlay.spec
        unsaid = (name for name in described if used.uses(name) and name not in self.arguments.given)
        read = {name: getattr(used, name) for name in unsaid if (name, getattr(used, name)) not in _USUAL}
        if said := {name: value for name, value in read.items() if name not in check.assumed}:
            sentence = _("The network is taken to be this: {settings}.").format(settings=in_words(said))
            check = replace(check, reading=f"{check.reading} {sentence}".strip())
        others = {name: value for name, value in seen.items() if name not in described}
        return replace(check, assumed=others | read | check.assumed)

    def runs(self) -> tuple[Run, Run]:
        """Return the loop's own descent, and the right one from the same start."""
        overlay = self.check().overlay
        if not overlay.columns or (np.diff(overlay.parameter_steps) > 1).any():
            raise InputError(self.check().message)
        path = self._recorder.recording().path
        path = in_order(path, np.array(overlay.columns[: path.shape[1]], int))
        objective = self.arguments.problem[0].changed(overlay.spec)
        if path.shape[1] != objective.size:
            raise InputError(_("To draw the descent, pass all the parameters to watch, the weights first."))
        first = int(overlay.parameter_steps[0])
        right = overlay.right_run(objective, len(path) - 1 + first)
        path = np.vstack([right.trace.parameters[:first], right.objective.coordinates.from_data(path)])
        own = run_along(right.plan, path)
        if own.steps < 0:
            raise InputError(self.check().message)
        return own, right


def _better_watch(model: Any) -> str:
    line = "gdviz.watch(x, y, model=model, loss=loss, optimizer=optimizer)"
    if is_keras(model):
        line = "model.fit(x, y, callbacks=[watch.callback()])"
    return _("To settle it, use {line}").format(line=line)


def _joined(own: OwnVerdict, replayed: Check | None, recording: Recording) -> Check:
    """The loop's own cost decides, unless the replay has seen more.

    The replay saw every step and knows more mistakes, but its cost may not be the loop's. So it stands where
    it agrees, and where it tells of a step or a cause that the other judge could not see.
    """
    check = own.check
    if replayed is not None:
        is_vague = replayed.cause in ("unknown", "wrong-gradient") and replayed.parameter != check.parameter
        sees_more = replayed.cause in own.blind_to or (replayed.first_wrong_step or 0) > own.steps_seen
        if sees_more or (replayed.outcome == check.outcome and not is_vague):
            return replace(replayed, assumed=check.assumed | replayed.assumed)
        if replayed.outcome == check.outcome:
            return replace(check, overlay=replayed.overlay)
    sizes = np.abs(recording.path[[1, -1]]).max(1)
    has_blown_up = not sizes[1] < _FAR * (1 + sizes[0]) or recording.costs[-1] > 10 * abs(recording.costs[0])
    if check.outcome == "right" and has_blown_up and not check.troubles:
        sentence = _("But its numbers grow without end. Lower the learning rate, or scale the features.")
        return replace(check.saying(sentence), troubles=("rate-too-high",))
    return check
