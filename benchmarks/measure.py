"""Timing and reporting that the benchmarks share."""

import gc
import time
from collections.abc import Callable
from timeit import timeit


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


def report_ratio(
    what: str, work: Callable[[], object], peer: str, peers_work: Callable[[], object], most: float
) -> None:
    """In CPU time, the better of two turns each, so that other programs and the disk hardly count."""
    turns = [
        [timeit(each, gc.enable, time.process_time, 1) for each in (work, peers_work)] for _turn in range(2)
    ]
    ours, theirs = map(min, zip(*turns, strict=True))
    result = f"{ours:.2f} s, {ours / theirs:.2f} times the time of {peer}"
    report(what, result, f"at most {most:g} times", ours <= most * theirs)
