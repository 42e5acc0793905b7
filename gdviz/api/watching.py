"""A learner's own loop, from Python: its log checked, or the loop watched as it runs."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from gdviz.api.inputs import dataset_of, from_one_hot, spec_of
from gdviz.api.showing import Showing, loop_results
from gdviz.core.data.dataset import Dataset
from gdviz.core.data.frame import Column
from gdviz.core.errors import InputError
from gdviz.core.experiment import for_text_target
from gdviz.core.i18n import _
from gdviz.core.settings.spec import RunSpec
from gdviz.diagnosis.program import LoopHistory
from gdviz.loops import Check, check_log
from gdviz.loops.capture.arguments import WatchArguments
from gdviz.loops.capture.frameworks import is_torch, plain
from gdviz.loops.hand_loop import HandLoop
from gdviz.loops.watch import WatchedLoop
from gdviz.objectives.objective import Objective, objective_for
from gdviz.state.captions import Statement, diagnosis_caption
from gdviz.state.scene import Results


def _data_and_model(x: Any, y: Any, spec: RunSpec, options: Mapping[str, Any]) -> tuple[Dataset, RunSpec]:
    """A target of labels, or of one-hot rows, picks the model."""
    classes = from_one_hot(y)
    data = dataset_of(x, y if classes is None else classes)
    if classes is not None and not {"model", "cost"} & options.keys():
        spec = spec.changed(model="softmax", start=spec.start)
    return data, for_text_target(spec, Column(data.target, data.y), options)


def _with_model(check: Check, picked: RunSpec, options: Mapping[str, Any]) -> Check:
    if "model" in options or picked.model == "linear":
        return check
    return replace(check, assumed={"model": picked.model} | check.assumed)


def check(x: Any, y: Any = None, log: str | None = None, **options: Any) -> Check:
    """Compare what a loop printed with the right run: `check(x, y, log)`, or `check(function, log)`."""
    is_function = isinstance(x, str) and (y is None or log is None)
    log = y if is_function and log is None else log
    if not isinstance(log, str):
        raise InputError(_("Give what the loop printed as text, after the data or the function."))
    spec = spec_of(options, x if is_function else None)
    if is_function:
        return check_log(None, spec, log)
    data, spec = _data_and_model(x, y, spec, options)
    return _with_model(check_log(data, spec, log), spec, options)


class Watch(Showing):
    def __init__(self, watched: WatchedLoop) -> None:
        self._watched = watched

    def __call__(self, /, *parameters: Any, cost: Any = None, batch: Any = None, **named: Any) -> None:
        """Record a copy of one step: each layer's weights and then its bias, or a Keras or PyTorch model.

        A formula's parameters may also be given by name, as keywords or in a dictionary.
        """
        self._watched.record((*parameters, named) if named else parameters, cost, batch)

    def __repr__(self) -> str:
        return f"<Watch of {self._watched.steps} steps>"

    def _results(self) -> Results:
        return loop_results(self._watched)

    def _caption(self) -> Statement:
        return diagnosis_caption(self.check())

    def callback(self) -> Any:
        """Return a callback for Keras: `model.fit(x, y, callbacks=[watch.callback()])`."""
        from gdviz.loops.keras_fit import KerasFit

        if isinstance(self._watched, HandLoop):
            self._watched = KerasFit(self._watched.arguments)
        if not isinstance(self._watched, KerasFit):
            raise InputError(_("For Keras, give gdviz.watch only the data: gdviz.watch(x, y)."))
        return self._watched

    @property
    def history(self) -> LoopHistory:
        """This holds `steps`, and for each of them `cost` and, where they were kept, `parameters`."""
        return self._watched.history

    def check(self) -> Check:
        return self._watched.check()


def _problem(x: Any, y: Any, spec: RunSpec, options: Mapping[str, Any]) -> tuple[Objective, RunSpec]:
    """Return gdviz's own objective for this data, and its settings."""
    data = None
    if spec.function is None:
        data, spec = _data_and_model(x, y, spec, options)
    return objective_for(data, spec), spec


def watch(x: Any, y: Any = None, **options: Any) -> Watch:
    """Return something to call in your own loop, on data as for `fit` or a function as for `minimize`."""
    x, y = plain(x), plain(y)
    if is_torch(options.get("model")):
        from gdviz.loops.torch_loop import TorchLoop

        return Watch(TorchLoop(x, y, options["model"], options.get("loss"), options.get("optimizer")))
    cost = options.pop("cost") if callable(options.get("cost")) else None
    if isinstance(x, str) and y is None:
        spec = spec_of(options, x)
    else:
        # An activation needs no hidden layers here, since those may be left for the watch to see.
        early = {
            name: value for name, value in options.items() if name != "activation" or "hypothesis" in options
        }
        spec = spec_of(early).changed(**options)
    problem_for = partial(_problem, spec=spec, options=options)
    return Watch(HandLoop(WatchArguments(x, y, spec, frozenset(options), cost, problem_for)))
