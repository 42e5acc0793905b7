"""A learner's own loop, from Python: its log checked, or the loop watched as it runs."""

from typing import Any

from gdviz.api.inputs import dataset_of
from gdviz.api.showing import Showing, watched_results
from gdviz.core.spec import RunSpec
from gdviz.landscapes import landscape_for
from gdviz.loops import Check, check_log
from gdviz.loops.watch import Watched
from gdviz.state.captions import Caption, diagnosis_caption
from gdviz.state.scene import Results


def check(x: Any, y: Any, log: str, **options: Any) -> Check:
    """Compare what a loop printed with the right run. The options are those of `fit`."""
    return check_log(dataset_of(x, y), RunSpec().changed(**options), log)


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


def watch(x: Any, y: Any, **options: Any) -> Watch:
    """Something to call in your own training loop. The options are those of `fit`."""
    spec = RunSpec().changed(**options)
    return Watch(Watched(landscape_for(dataset_of(x, y), spec), spec, frozenset(options)))
