"""The loop in PyTorch, with autograd."""

from gdviz.core.i18n import _
from gdviz.explain.scripts.parts import Parts, indented, lines
from gdviz.explain.scripts.updates import first_state, own_call, rate_share, written_out


def heading(parts: Parts) -> str:
    return parts.heading(
        _("Gradient descent in PyTorch, with autograd."), "import numpy as np", "import torch"
    )


def blocks(parts: Parts) -> list[str]:
    plan = parts.plan
    tensors = lines(*(f"{name} = torch.tensor({name})" for name in parts.tables))
    variables = [
        f"{name} = torch.tensor({value}, dtype=torch.float64, requires_grad=True)"
        for name, value in parts.starts().items()
    ]
    call = own_call(plan, plan.optimizer.torch, f"[{', '.join(parts.names)}], lr=learning_rate")
    if call:
        setup = [f"optimizer = torch.optim.{call}"]
        update = ["optimizer.zero_grad()", "cost.backward()", "optimizer.step()"]
        if plan.schedule != "constant":
            setup.append(
                f"schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: {rate_share(plan)})"
            )
            update.append("schedule.step()")
    else:
        setup = first_state(parts, "torch.full_like({0}, {1!r})")
        update = [
            *(f"{name}.grad = None" for name in parts.names),
            "cost.backward()",
            "with torch.no_grad():",
            indented(written_out(parts, "{}.grad")),
        ]
    return [
        parts.settings(),
        parts.batch_generator(),
        tensors,
        lines(parts.before_starts, *variables, *setup),
        parts.loop(parts.cost(), parts.report("{}.item()") + "\n", *update),
        parts.ending("{}.detach().numpy()"),
    ]
