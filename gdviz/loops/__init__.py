"""Check my loop: compare what a learner's own code printed with the right run."""

from gdviz.loops.check import Check, check_log
from gdviz.loops.log import read_log

__all__ = ["Check", "check_log", "read_log"]
