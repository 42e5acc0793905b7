"""From an edit that makes a network fail to its verdict: python -m benchmarks.verdicts (needs a display)"""

import random
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.measure import report
from benchmarks.window import application, idle_until
from tests.user import User

_LATER_SEEDS = 3
_FAILURES: list[tuple[str, dict[str, Any], float]] = [
    ("The spiral with 4 hidden units", {"hidden": (4,)}, 1),
    ("The spiral with six sigmoid layers of 4", {"hidden": (4,) * 6, "activation": "sigmoid"}, 2),
]


def _waits(user: User, options: dict[str, Any]) -> tuple[list[float], str]:
    """Return the seconds until the run has ended, the verdict shows and its fixes do; and the causes."""
    session = user.session
    stages = (
        lambda: session.up_to_date and session.results.finished,
        lambda: session.state.verdict is not None,
        lambda: not any(worker.busy for worker in session.workers if worker._thread.name == "gdviz verdict"),
    )
    begun = time.perf_counter()
    session.set_options(**options, seed=random.randrange(1_000_000))
    waits = []
    for has_happened in stages:
        idle_until(has_happened)
        waits.append(time.perf_counter() - begun)
    user.wait()
    return waits, ", ".join(session.state.verdict.causes) or "no cause"


def main() -> None:
    _app = application()
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder), "sample:spiral").wait()
        for what, options, target in _FAILURES:
            first, causes = _waits(user, options)  # this one compiles the run and its trials
            later = [_waits(user, options)[0] for _seed in range(_LATER_SEEDS)]
            usual = [statistics.median(stage) for stage in zip(*later, strict=True)]
            for when, (run, verdict, fixes) in (
                (f"the first time ({causes})", first),
                ("other seeds", usual),
            ):
                result = f"{verdict:.2f} s, of which the run takes {run:.2f} s; with the fixes, {fixes:.2f} s"
                report(f"{what}, {when}", result, f"{target} s", verdict <= target)
        user.window.close()


if __name__ == "__main__":
    main()
