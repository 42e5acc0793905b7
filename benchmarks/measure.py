"""Timing and reporting that the benchmarks share."""

import time
from collections.abc import Callable


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best of a few runs, after one to warm up."""
    work()
    return min(once(work) for _repeat in range(repeats))


def once(work: Callable[[], object]) -> float:
    begun = time.perf_counter()
    work()
    return time.perf_counter() - begun


def report(what: str, result: str, target: str = "", met: bool = True) -> None:
    """One line of a Markdown table."""
    print(f"| {what} | {result} | {target}{'' if met else ' (missed)'} |", flush=True)
