"""Networks of nearby widths share a compiled loop, and the units that fill it up take no part."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from gdviz.engine import compiling
from gdviz.training.recording import Follower, whole_trace
from tests.engine.test_replay import plan_of

KINDS = [
    {"activation": "sigmoid", "l2": 0.1},  # an idle sigmoid still gives 0.5
    {"activation": "relu", "optimizer": "adam", "batch_size": 5, "model": "softmax"},
    {"activation": "sigmoid", "optimizer": "rmsprop", "bias": False, "model": "logistic"},
]


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_all_widths_of_one_loop_take_numpys_steps(options):
    whole_trace(plan_of(hidden=[4, 8], **options))
    compiled = compiling._program.cache_info().misses
    for hidden in np.random.default_rng(0).integers([1, 5], [5, 9], (8, 2)).tolist():
        plan = plan_of(hidden=hidden, **options)
        trace = whole_trace(plan)
        assert (trace.steps, trace.values.shape[1]) == (40, plan.width)
        assert_allclose(trace.parameters[0], plan.start)
        assert_allclose(trace.cost, plan.objective.cost(trace.parameters), rtol=1e-10)
        for step in (0, 1, 39):
            expected = Follower(plan)(trace.values[step], step)
            assert_allclose(trace.values[step + 1, : len(expected)], expected, rtol=1e-8, atol=1e-12)
    assert compiling._program.cache_info().misses == compiled
