"""The sweeps that the visible views need. A hidden view asks for nothing."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from gdviz.analysis.run import Run
from gdviz.core.errors import Progress
from gdviz.core.i18n import _
from gdviz.core.look import Look
from gdviz.runs.sweeps import Basins, RateSweep, sweep_rates, sweep_starts
from gdviz.state.notices import Errand, Notices
from gdviz.state.worker import Post


class Sweeps:
    def __init__(self, post: Post, notices: Notices, changed: Callable[[], None]) -> None:
        self.errands = {name: Errand(name, post, notices) for name in ("sweep", "basins")}
        self.rates: RateSweep | None = None
        self.basins: Basins | None = None
        self._changed = changed
        self._asked: dict[str, object] = {}

    def update(self, run: Run | None, look: Look, visible: Collection[str], dragging: bool) -> None:
        for name, errand in self.errands.items():
            if run is None or name not in visible or (name == "basins" and run.trace.size < 2):
                if self._asked.pop(name, None):
                    errand.cancel()
                    self._keep(name, None)
                continue
            key = _key(name, run, look)
            # During a drag each sweep may finish, or none ever would.
            if key != self._asked.get(name) and not (dragging and errand.pending):
                self._asked[name] = key
                if not dragging:
                    self._keep(name, None)
                errand.start(_("Running the sweep"), partial(self._work, name, run, look))

    def _work(self, name: str, run: Run, look: Look, progress: Progress) -> Callable[[], None]:
        result = (
            sweep_rates(run, look.heat_map, progress)
            if name == "sweep"
            else sweep_starts(run, look, progress)
        )

        def finish() -> None:
            self._keep(name, result)
            self._changed()

        return finish

    def _keep(self, name: str, result: object) -> None:
        setattr(self, "rates" if name == "sweep" else "basins", result)


def _key(name: str, run: Run, look: Look) -> object:
    """Leaves out what the sweep varies, so that adopting one of its settings does not start it again."""
    plan = run.plan
    spec = replace(plan.spec, learning_rate=None, kept_scale="none")
    if name == "basins":
        return plan.problem, replace(spec, start=None), plan.schedule, plan.rate, look.plane, look.principal
    if look.heat_map:
        spec = replace(
            spec, momentum=0.0, optimizer=spec.optimizer if plan.optimizer.uses_momentum else "momentum"
        )
    return plan.problem, spec, plan.schedule, look.heat_map
