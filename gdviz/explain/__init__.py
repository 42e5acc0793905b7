"""Words and code about a run: its verdict, the working of a step, and scripts that repeat it."""

from gdviz.explain.linear import rows_working, script  # noqa: F401 (they register their answers)
