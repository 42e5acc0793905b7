"""A learner's own loop: recording it, reading its log, and diagnosing it."""

from gdviz.core.dataset import Dataset
from gdviz.core.errors import Progress
from gdviz.core.spec import RunSpec
from gdviz.landscapes import landscape_for
from gdviz.loops.check import Check, check_loop
from gdviz.loops.log import parse_log, read_log

__all__ = ["Check", "check_log", "read_log"]


def check_log(data: Dataset, spec: RunSpec, text: str, progress: Progress | None = None) -> Check:
    return check_loop(parse_log(text), landscape_for(data, spec), spec, progress)
