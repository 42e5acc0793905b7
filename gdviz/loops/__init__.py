"""A learner's own loop: recording it, reading its log, and diagnosing it."""

from gdviz.core.dataset import Dataset
from gdviz.core.errors import Progress
from gdviz.core.spec import RunSpec
from gdviz.landscapes import landscape_for
from gdviz.loops.check import check_loop
from gdviz.loops.log import parse_log, read_log
from gdviz.loops.report import Check

__all__ = ["Check", "check_log", "read_log"]


def check_log(data: Dataset | None, spec: RunSpec, text: str, progress: Progress | None = None) -> Check:
    landscape = landscape_for(data, spec)
    return check_loop(parse_log(text, landscape.names if landscape.typed else ()), landscape, spec, progress)
