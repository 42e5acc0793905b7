"""A learner's own loop, from Python: its log checked, or the loop watched as it runs."""

from typing import Any

from gdviz.api.inputs import dataset_of, spec_of
from gdviz.api.showing import Showing, watched_results
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.landscapes import landscape_for
from gdviz.loops import Check, check_log
from gdviz.loops.watch import Watched
from gdviz.state.captions import Caption, diagnosis_caption
from gdviz.state.scene import Results


def check(x: Any, y: Any = None, log: str | None = None, **options: Any) -> Check:
    """Compare what a loop printed with the right run: `check(x, y, log)`, or `check(function, log)`."""
    is_function = isinstance(x, str) and (y is None or log is None)
    log = y if is_function and log is None else log
    if not isinstance(log, str):
        raise InputError(_("Give what the loop printed as text, after the data or the function."))
    spec = spec_of(options, x if is_function else None)
    return check_log(None if is_function else dataset_of(x, y), spec, log)


class Watch(Showing):
    def __init__(self, watched: Watched) -> None:
        self._watched = watched

    def __call__(self, *parameters: Any, cost: Any = None, batch: Any = None) -> None:
        """Once a step: the weights and then the bias, or a Keras or PyTorch model. All is copied."""
        self._watched.recorder.record(parameters, cost, batch)

    def __repr__(self) -> str:
        return f"<Watch of {self._watched.recorder.steps} steps>"

    def _results(self) -> Results:
        return watched_results(*self._watched.runs(), self.check())

    def _caption(self) -> Caption:
        return diagnosis_caption(self.check())

    def callback(self) -> Any:
        """For Keras: `model.fit(x, y, callbacks=[watch.callback()])`."""
        return self._watched.keras_callback()

    def check(self) -> Check:
        return self._watched.check()


def watch(x: Any, y: Any = None, **options: Any) -> Watch:
    """Something to call in your own loop: on data as for `fit`, or on a function as for `minimize`."""
    is_function = isinstance(x, str) and y is None
    spec = spec_of(options, x if is_function else None)
    return Watch(
        Watched(landscape_for(None if is_function else dataset_of(x, y), spec), spec, frozenset(options))
    )
