"""The loop in NumPy, with the gradient written out."""

import re

from gdviz.analysis.formulas import fill
from gdviz.core.i18n import _
from gdviz.files.scripts.data import is_inline
from gdviz.files.scripts.parts import Parts, comment, indented, lines

# The cost, and its derivative by each row's output.
_COSTS = {
    "mse": ("np.mean(error**2)", "2 * error / len(error)"),
    "half-mse": ("np.mean(error**2) / 2", "error / len(error)"),
    "sse": ("np.sum(error**2)", "2 * error"),
    "mae": ("np.mean(np.abs(error))", "np.sign(error) / len(error)"),
    "huber": (
        "np.mean(np.where(np.abs(error) <= delta, error**2 / 2, delta * (np.abs(error) - delta / 2)))",
        "np.clip(error, -delta, delta) / len(error)",
    ),
    "log-loss": ("np.mean(np.logaddexp(0, z) - {y} * z)", "error / len(error)"),
}
_MODELS = {"logistic": "np.exp(-np.logaddexp(0, -z))  # 1 / (1 + exp(-z))", "wave": "np.sin(z)"}


def heading(parts: Parts) -> str:
    title = _("Gradient descent in NumPy, with the gradient written out.")
    return parts.imports(title, ["import numpy as np"], not is_inline(parts.plan))


def blocks(parts: Parts) -> list[str]:
    plan = parts.plan
    start = lines(
        parts.start_comment,
        f"W = {parts.weights_literal()}",
        f"b = {parts.start[1]!r}" if parts.bias else None,
        *(
            " = ".join(f"{slot}_{name}" for name in parts.names) + f" = {first!r}"
            for slot, first in plan.optimizer.slots.items()
        ),
    )
    x, y, loop = parts.x, "y", "for step in range(steps):"
    if plan.batch_size:
        x, y = f"{x}_batch", "y_batch"
        loop = f"for step, ({parts.batch_names}) in zip(range(steps), batches()):"
    report = parts.report(["cost"] if parts.matrix else [*parts.names, "cost"])
    body = "\n\n".join([lines(_cost(parts, x, y), report), _gradient(parts, x), _update(parts)])
    generator = parts.batch_generator() if plan.batch_size else ""
    return [parts.settings(), generator, start, lines(loop, indented(body)), parts.ending("W", "b")]


def _cost(parts: Parts, x: str, y: str) -> str:
    spec = parts.plan.spec
    z = (f"{x} @ W" if parts.matrix else f"W * {x}") + " + b" * parts.bias
    forward = (
        [f"hypothesis = {z}"]
        if spec.model == "linear"
        else [f"z = {z}", f"hypothesis = {_MODELS[spec.model]}"]
    )
    cost = _COSTS[spec.cost][0].format(y=y) + " * share" * parts.plan.even_weights
    if spec.l2:
        weights = f"({parts.in_data_units('W')}) ** 2" if parts.penalises_data_units else "W**2"
        cost += f" + l2 * np.sum({weights})" if parts.matrix else f" + l2 * {weights}"
    return lines(*forward, f"error = hypothesis - {y}", f"cost = {cost}")


def _gradient(parts: Parts, x: str) -> str:
    plan = parts.plan
    by_weight = f"{x}.T @ slopes" if parts.matrix else f"np.sum(slopes * {x})"
    if plan.spec.l2:
        pull = "W"
        if parts.penalises_data_units:
            whitened = "mix.T @ mix @ W" if parts.matrix else "W * mix**2"
            pull = "W / std**2" if plan.scale == "standard" else whitened
        by_weight += f" + 2 * l2 * {pull}"
    return lines(
        comment(
            _("The gradient: how the cost changes with each row's prediction, then with each parameter.")
        ),
        f"slopes = {_COSTS[plan.spec.cost][1]}"
        + " * np.cos(z)" * (plan.spec.model == "wave")
        + " * share" * plan.even_weights,
        f"dW = {by_weight}",
        "db = np.sum(slopes)" if parts.bias else None,
    )


def _update(parts: Parts) -> str:
    plan = parts.plan
    decays = plan.schedule != "constant"
    code = [comment(_("Step downhill.")), f"rate = {parts.rate}" if decays else None]
    if any("[t]" in formula for _target, formula in plan.optimizer.rule):
        code.append("t = step + 1")
    for name in parts.names:
        symbols = {key: f"{key[0]}_{name}" for key in ("v", "v'", "s", "s'")}
        symbols |= {"p": name, "g": f"d{name}", "momentum": "momentum", "t": "t"}
        symbols["rate"] = "rate" if decays else "learning_rate"
        code += [
            f"{symbols[target]} = {_python(fill(rule, symbols))}" for target, rule in plan.optimizer.rule
        ]
    return lines(*code)


def _python(latex: str) -> str:
    """The optimizer's rule as it is shown on screen, so that the two cannot disagree."""
    code = latex.replace(r"\cdot", "*").replace("10^{-7}", "1e-7").replace("^{t}", "**t").replace("^", "**")
    code = re.sub(r"\\sqrt\{([^{}]*)\}", r"np.sqrt(\1)", code)
    code = re.sub(r"\\frac\{([^{}]*)\}\{(np\.sqrt\([^()]*\))\}", r"\1 / \2", code)
    return re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"\1 / (\2)", code)
