"""A run's settings and scores in words and cells, for the terminal and the window."""

from gdviz.analysis.plan import Plan
from gdviz.analysis.run import Run
from gdviz.core.i18n import N_, _
from gdviz.core.scaling import SCALINGS
from gdviz.core.schedules import SCHEDULES
from gdviz.core.text import exact, short

_SCORE_NAMES = {
    "train": N_("this run"),
    "exact_train": N_("best fit"),
    "test": N_("this run, test rows"),
    "exact_test": N_("best fit, test rows"),
}


def settings_sentence(plan: Plan) -> str:
    sentence = _(
        "{optimizer} on {rows} rows. Cost: {cost}. Learning rate: {rate} ({schedule}). Scaling: {scale}."
    )
    return sentence.format(
        optimizer=_(plan.optimizer.label),
        rows=f"{plan.problem.design.rows:,}",
        cost=plan.spec.cost,
        rate=exact(plan.rate),
        schedule=_(SCHEDULES[plan.schedule].label).lower(),
        scale=_(SCALINGS[plan.scale]).lower(),
    )


def score_table(run: Run) -> list[list[str]]:
    """A heading line, then the run and the best fit on the training rows and on the test rows."""
    classifies = run.problem.task.model.classifies
    table = [["", "RMSE", "MAE", _("accuracy") if classifies else "R²"]]
    for key, name in _SCORE_NAMES.items():
        if scores := run.scores.get(key):
            last = (
                f"{scores.accuracy:.1%}" if classifies else "–" if scores.r2 is None else short(scores.r2, 5)
            )
            table.append([_(name), short(scores.rmse, 6), short(scores.mae, 6), last])
    return table


def readout(run: Run, step: int, last: int) -> list[str]:
    """The step, then the parameters in the data's units if they are few, then the cost."""
    own = min(step, run.steps)
    values = run.problem.scaling.to_data(run.trace.parameters[own])
    named = zip(run.problem.design.symbols, values.tolist(), strict=True) if len(values) <= 2 else ()
    return [
        _("step {step} / {last}").format(step=f"{step:,}", last=f"{last:,}"),
        *(f"{symbol} {short(value, 5)}" for symbol, value in named),
        f"{_('cost')} {run.problem.cost_text(run.trace.cost[own], 5)}",
    ]
