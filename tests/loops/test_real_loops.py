"""Generated loops: no diagnosis is false, and a watched loop's bug is named.

GDVIZ_LOOPS=FIRST:LAST runs other cases.
"""

import os
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest

import gdviz
from tests.loops.real_loops import BUGS, UNLISTED, Case

CASES = range(*map(int, os.environ.get("GDVIZ_LOOPS", "0:24").split(":")))
HARD = [] if "GDVIZ_LOOPS" in os.environ else [152, 183, 249, 280]  # logs that stand still, or are very noisy
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:tests.loops.real_loops")


@pytest.mark.parametrize("seed", [*CASES, *HARD])
def test_no_diagnosis_of_a_log_is_false(seed):
    random = np.random.default_rng([1, seed])
    case = Case.drawn(random, [None, None, *BUGS, *UNLISTED])
    uphill = replace(case, bug="wrong-sign").printed(deepcopy(random))
    text = case.printed(random)
    if text == uphill:  # |g| is −g wherever the gradient is negative
        case.bug = "wrong-sign"
    result = gdviz.check(case.x, case.y, text, **case.options)
    print(seed, case.bug, case.batch_size, result.outcome, result.cause)
    if result.outcome == "undecided":
        assert "put this in it" in result.message
    elif case.bug in ("sequential-update", "bias-not-updated") and result.outcome == "right":
        assert case.bug in result.also and "cannot rule out" in result.message
    elif case.bug in UNLISTED:
        assert result.outcome == "wrong" and result.cause in ("unknown", "wrong-gradient"), result.message
    else:
        assert result.cause in (case.bug, *["unknown"] * (case.bug not in (None, "half-gradient"))), (
            result.message
        )


@pytest.mark.parametrize("seed", CASES)
def test_a_watched_loops_bug_is_named(seed):
    random = np.random.default_rng([2, seed])
    case = Case.drawn(random, [BUGS[seed % len(BUGS)]])
    case.epochs = 6
    watch = gdviz.watch(case.x, case.y, **case.options)
    for _epoch, theta, _cost, batch in case.steps(random):
        watch(theta[:-1], theta[-1], batch=batch)
    result = watch.check()
    assert result.cause == case.bug, result.message
    assert result.outcome == ("right" if case.bug in (None, "half-gradient") else "wrong")
    assert result.parameter == ("b" if case.bug == "wrong-gradient" else None)
