"""Many runs at once, in one compiled call, keeping only where each ends."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from gdviz.analysis.plan import Plan
from gdviz.core.arrays import Floats
from gdviz.core.ops import Array
from gdviz.core.optimizers import Knobs
from gdviz.engine import graph
from gdviz.engine.graph import Data, Form, tf

MOST_STEPS = 2_048


@cache
def _loop(form: Form) -> Callable[..., Any]:
    def runs(
        data: Data, carried: Array, rates: Array, momenta: Array, shares: Array, batches: Array, steps: Array
    ) -> tuple[Array, Array]:
        def body(index: Array, parameters: Array, state: list[Array]) -> tuple:
            knobs = Knobs(rates * shares[index], momenta, tf.cast(index + 1, tf.float64))
            step = graph.step(form, data, parameters, state, knobs, batches[index])
            return index + 1, step.parameters, step.state

        parameters, *state = tf.unstack(carried)
        _index, parameters, state = tf.while_loop(
            lambda index, *_rest: index < steps, body, (0, parameters, state)
        )
        return parameters, graph.cost(form, data, parameters)

    return graph.compiled(runs)


def sweep(plan: Plan, starts: Floats, rates: Floats, momenta: Floats) -> tuple[Floats, Floats]:
    """The last parameters and cost of the plan, from each start (a line) with each rate and momentum."""
    state = np.repeat(plan.first_state[:, :, None], len(rates), 2)
    parameters, costs = _loop(Form.of(plan))(
        graph.data_for(plan, plan.problem.objective),
        np.concatenate([starts.T[None], state]),
        rates,
        momenta,
        plan.shares(0, MOST_STEPS),
        graph.batch_rows(plan, 0, plan.steps, MOST_STEPS),
        np.array(plan.steps, np.int32),
    )
    return parameters.numpy().T, costs.numpy()
