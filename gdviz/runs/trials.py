"""Real runs behind a verdict: its probes, and each fix before it is offered."""

from collections.abc import Iterator

from gdviz.analysis.findings import Fix
from gdviz.analysis.plan import Plan
from gdviz.analysis.status import Outcome
from gdviz.core.errors import InputError
from gdviz.core.trace import Trace
from gdviz.engine.runtime import has_xla
from gdviz.runs.auto import make_plan

_ROWS = 5_000  # where each step takes a pass over the rows, a fix is tried on a sample of this many
_WORK = 5e9  # multiplications, after which a fix is too slow to offer
_UNCOMPILED_STEPS = 20_000  # a few seconds


class EngineTrials:
    def descend(self, plan: Plan, after: Trace | None = None) -> Iterator[Trace]:
        from gdviz.engine.descent import descend

        for trace in descend(plan, after):
            yield trace
            if trace.steps > _UNCOMPILED_STEPS and not has_xla():
                return

    def auto_rate(self, plan: Plan) -> float:
        scale = plan.spec.scale if plan.spec.l2 else plan.scale
        return make_plan(plan.problem.design.data, plan.spec.changed(learning_rate=None, scale=scale)).rate

    def mends(self, fix: Fix, outcome: Outcome, causes: tuple[str, ...]) -> bool:
        from gdviz.runs.execute import execute

        problem = outcome.plan.problem
        data = problem.design.data
        spec = outcome.plan.spec
        if len(fix.without) == len(data.inputs):
            return False
        if fix.without:
            data = data.without(fix.without)
            spec = spec.changed(start=None) if isinstance(spec.start, tuple) else spec
        if not problem.task.quadratic:
            data = data.sample(_ROWS)
        try:
            plan = make_plan(data, spec.changed(**fix.options))
        except InputError:
            return False
        for mended in execute(plan):
            if not mended.finished and mended.steps * plan.work_a_step > _WORK:
                return False
        arrived = {"converged", "local-minimum"} - {outcome.status} | {"converged"}
        if mended.status == "diverged" or (fix.arrives and mended.status not in arrived):
            return False
        return not set(causes) & set(mended.causes)
