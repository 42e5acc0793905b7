"""Where a run stands, in the words that open its verdict."""

from gdviz.core.i18n import _
from gdviz.core.text import percent
from gdviz.explain.findings import Finding
from gdviz.runs.run import Run

_RISE = 0.1  # of the first cost


def whole_percent(share: float) -> str:
    """Rounding must not turn a few wrong rows into 100%."""
    return percent(share) if share > 0.99 else f"{share:.0%}"


def standing(run: Run) -> dict[str, str]:
    """The step, and the cost with a classifier's accuracy."""
    cost = run.landscape.cost_text(run.cost)
    accuracy = run.scores["train"].accuracy if run.scores else None
    if accuracy is not None:
        cost = _("{cost} ({share} of the training rows right)").format(
            cost=cost, share=whole_percent(accuracy)
        )
    return {"steps": f"{run.steps:,}", "cost": cost}


def worse_than_at_first(run: Run) -> Finding | None:
    """In place of “Not there yet”, which would suggest waiting."""
    first = float(run.trace.cost[0])
    if run.cost <= first + max(_RISE * abs(first), run.landscape.negligible_cost):
        return None
    sentence = _("Worse than at the start: by step {steps} the cost has risen from {first} to {cost}.")
    return Finding(sentence.format(first=run.landscape.cost_text(first), **standing(run)))
