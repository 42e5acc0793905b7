"""The four styles of training loop, each with the run's optimizer and schedule.

A script uses its library's own optimizer where that follows the run's rule, and otherwise writes it out.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from gdviz.core.catalog.optimizers import SCHEDULES, Rule
from gdviz.core.i18n import _
from gdviz.engine.plan import Plan
from gdviz.explain.scripts.data import batch_lines
from gdviz.explain.scripts.text import (
    KERAS,
    NUMPY,
    TENSORFLOW,
    TORCH,
    Library,
    block,
    bracketed,
    comment,
    definition,
    docstring,
    lines,
    paragraphs,
)
from gdviz.explain.scripts.writer import Writer
from gdviz.formulas.printing import code
from gdviz.formulas.tree import Call, Formula, Name, parse

_EAGER_STEPS = 2_000  # they take eager TensorFlow a few seconds
_QUICK_EPOCHS = 300  # Keras spends about 20 ms on setting up each


@dataclass(frozen=True)
class Style:
    label: str
    library: Library
    write: Callable[[Writer, int], list[str | None]]  # for that many steps: the heading, then the training


def _heading(writer: Writer, title: str, *imports: str | None) -> str:
    return paragraphs(
        docstring(title), "from pathlib import Path" if writer.data_suffix else None, lines(*imports)
    )


def _loop(writer: Writer, *body: str, batches: str = "batches()") -> str:
    head = "for step in range(steps)"
    if writer.plan.batch_size:
        head = f"for step, ({', '.join(writer.step_data)}) in zip(range(steps), {batches})"
    stopping = block("if should_stop(step + 1)", "break") if writer.patience else None
    return lines(writer.early_stopping(), block(head, *body, stopping))


def _progress(writer: Writer, steps: int, values: list[str]) -> str:
    """Print the step, these values and the cost, at most ten times in a run."""
    cells = " | ".join(["{step:5}", *(f"{{{value}:12.6g}}" for value in [*values, "cost"])])
    printing = f'print(f"{cells}")'
    if writer.plan.batch_size:
        note = _("This is the cost of one batch, so it differs from that of all the training rows.")
        printing = lines(comment(note), printing)
    every = 10 ** (len(str(max(steps - 1, 1))) - 1)
    return printing if every == 1 else block(f"if step % {every} == 0", printing)


# The optimizer and the schedule


def _own_optimizer(plan: Plan, own: Rule, rate: str) -> str:
    """Write the call that makes a library's optimizer, if its rule `own` is the run's."""
    return re.sub(r"\brate\b", rate, own.call) if own.text == plan.spec.rule.text else ""


def _schedule_code(plan: Plan, library: Library = NUMPY, template: str = "learning_rate * {}") -> str:
    """Write a formula of the share of the learning rate that is left at `step`."""
    share = SCHEDULES[plan.schedule].share
    is_sum = isinstance(call := parse(share), Call) and call.function in ("+", "-")
    formula = parse(template.format(f"({share})" if is_sum else share))
    variables = {"k": "step", "T": str(max(plan.steps, 1)), "pi": "np.pi"}
    return code(formula, library.module, variables, ("T", "pi"))


def _first_state(writer: Writer, template: str) -> list[str]:
    """Start the optimizer's state. The template may use a variable's `name`, and the `value` of its slot."""
    slots = writer.spec.rule.first_state(writer.spec.constants)
    return [
        f"{slot}_{name} = {template.format(name=name, value=value)}"
        for slot, value in slots.items()
        for name in writer.starts
    ]


def _subtracted(formula: Formula) -> Formula | None:
    """Return what a formula takes from the parameter p, if it has the form p − change."""
    match formula:
        case Call("-", (Name("p"), change)):
            return change
    return None


def _written_update(writer: Writer, gradient: str, subtract: str = "", assign: str = "{} = {}") -> str:
    """Write the rule out for each variable.

    The templates name a variable's gradient, take a change from it in place, and give it a new value.
    """
    rule = writer.spec.rule
    decays = writer.plan.schedule != "constant"
    numbers = ("rate", "t", *rule.constants)
    steps = [comment(_("Step downhill."))]
    if decays:
        steps.append(f"rate = {_schedule_code(writer.plan)}")
    if "t" in rule.names:
        steps.append("t = step + 1")
    for name in writer.starts:
        names = {target: f"{target}_{name}" for target, _formula in rule.assignments}
        names |= {"p": name, "g": gradient.format(name), "rate": "rate" if decays else "learning_rate"}
        for target, formula in rule.assignments:
            template = assign if target == "p" else "{} = {}"
            value = formula
            if target == "p" and subtract and (change := _subtracted(formula)):
                template, value = subtract, change
            steps.append(template.format(names[target], code(value, writer.library.module, names, numbers)))
    return lines(*steps)


def _keras_optimizer(writer: Writer, keras: str) -> str:
    """Write the lines that make `optimizer`. `keras` is the name of that module."""
    plan = writer.plan
    decays = plan.schedule != "constant"
    rate = "schedule" if decays else "learning_rate"
    call = _own_optimizer(plan, plan.optimizer.keras, rate)
    return lines(
        _keras_schedule(writer, keras) if decays else None,
        None if call else _keras_rule(writer, keras),
        f"optimizer = {keras}.optimizers.{call}" if call else f"optimizer = Rule({rate})",
    )


def _keras_schedule(writer: Writer, keras: str) -> str:
    plan = writer.plan
    if own := SCHEDULES[plan.schedule].keras:
        return f"schedule = {keras}.optimizers.schedules.{own.format(T=max(plan.steps, 1))}"
    call = block(
        "def __call__(self, step)",
        f'step = {keras}.ops.cast(step, "float64")',
        f"return {_schedule_code(plan, writer.library)}",
    )
    schedule = definition(f"class Schedule({keras}.optimizers.schedules.LearningRateSchedule)", call)
    return lines(schedule, "schedule = Schedule()")


def _keras_rule(writer: Writer, keras: str) -> str:
    rule = writer.spec.rule
    slots = []
    for slot, first in rule.first_state(writer.spec.constants).items():
        start = f", initializer={keras}.initializers.Constant({first!r})" if first else ""
        slots.append(f"self.{slot} = [self.add_variable_from_reference(p{start}) for p in variables]")
    update = [f"{slot} = self.{slot}[self._get_variable_index(p)]" for slot in rule.state]
    update.append(f'rate = {keras}.ops.cast(rate, "float64")')
    if "t" in rule.names:
        update.append(f't = {keras}.ops.cast(self.iterations + 1, "float64")')
    for target, formula in rule.assignments:
        value = code(formula, writer.library.module, numbers=rule.constants)
        update.append(f"{target}.assign({value})" if target in ("p", *rule.state) else f"{target} = {value}")
    body = paragraphs(
        docstring(_("Keras does not have this rule. p is a parameter, and g is its gradient.")),
        block("def build(self, variables)", "super().build(variables)", *slots) if slots else None,
        block("def update_step(self, g, p, rate)", *update),
    )
    return definition(f"class Rule({keras}.optimizers.Optimizer)", body)


# The styles


def _numpy(writer: Writer, steps: int) -> list[str | None]:
    variables = [f"{name} = {value}" for name, value in writer.starts.items()]
    costing = lines(writer.cost(), _progress(writer, steps, writer.reported))
    return [
        _heading(
            writer, _("Gradient descent in NumPy, with the gradient written out."), "import numpy as np"
        ),
        batch_lines(writer.plan, writer.x),
        lines(writer.before_starts(), *variables, *_first_state(writer, "{value!r}")),
        _loop(writer, paragraphs(costing, writer.gradient(), _written_update(writer, "d{}"))),
    ]


def _tensorflow(writer: Writer, steps: int) -> list[str | None]:
    plan = writer.plan
    names = list(writer.starts)
    variables = [f"{name} = tf.Variable({value}, dtype=tf.float64)" for name, value in writer.starts.items()]
    sources = f"[{', '.join(names)}]" if len(names) > 1 else names[0]
    gradient = lines(
        block("with tf.GradientTape() as tape", writer.cost()),
        f"{', '.join(f'd{name}' for name in names)} = tape.gradient(cost, {sources})",
    )
    optimizer = None
    update = _written_update(writer, "d{}", "{}.assign_sub({})", "{}.assign({})")
    if len(plan.spec.rule.assignments) > 1 or "t" in plan.spec.rule.names or plan.schedule != "constant":
        optimizer = lines('tf.keras.config.set_floatx("float64")', _keras_optimizer(writer, "tf.keras"))
        update = f"optimizer.apply_gradients([{', '.join(f'(d{name}, {name})' for name in names)}])"
    graph = None
    body = [gradient, _progress(writer, steps, [f"{name}.numpy()" for name in writer.reported]), update]
    if steps > _EAGER_STEPS:
        call = f"train_step({', '.join(writer.step_data)})"
        decorator = "@tf.function  # " + _("A graph is many times faster than eager TensorFlow.")
        graph = lines(
            definition(f"{decorator}\ndef {call}", gradient, update, "return cost"),
            *(f"{name} = tf.constant({name})" for name in writer.step_data if not plan.batch_size),
        )
        body = [f"cost = {call}", _progress(writer, steps, [])]
    generator = batch_lines(plan, writer.x, "np.array({share}, float)")
    loop = _loop(writer, *body)
    if plan.batch_size and not plan.even_weights and plan.all_rows_from is None:
        generator = None
        loop = lines(_dataset(plan, writer.x, steps), _loop(writer, *body, batches="batches"))
    title = _("Gradient descent in TensorFlow, with GradientTape.")
    heading = _heading(writer, title, "import numpy as np", "import tensorflow as tf")
    return [heading, generator, lines(writer.before_starts(), *variables), optimizer, graph, loop]


def _dataset(plan: Plan, x: str, steps: int) -> str:
    """Write plain batches with tf.data."""
    if not plan.spec.shuffle:
        return f"batches = tf.data.Dataset.from_tensor_slices(({x}, y)).batch(batch_size).repeat()"
    epochs = max(math.ceil(steps / plan.steps_an_epoch), 1)
    pipeline = [
        "tf.data.Dataset.from_tensor_slices(orders)",
        ".flat_map(lambda order: tf.data.Dataset.from_tensor_slices(order).batch(batch_size))",
        f".map(lambda rows: (tf.gather({x}, rows), tf.gather(y, rows)))",
    ]
    return lines(
        comment(_("Shuffle with NumPy, so that every script here sees the same batches.")),
        f"rng = np.random.default_rng({plan.spec.seed})",
        f"orders = np.array([rng.permutation(len(y)) for epoch in range({epochs})])",
        bracketed("batches = (", pipeline, ")"),
    )


def _keras(writer: Writer, steps: int) -> list[str | None]:
    loss_class, arguments = writer.keras_loss()
    imports = ["import keras", "import numpy as np"]
    data = "X, y, epochs=steps, batch_size=len(y)"
    about = stopping = None
    if writer.plan.batch_size:
        data = "batches(), steps_per_epoch=steps"
    elif steps > _QUICK_EPOCHS:
        imports.append("import tensorflow as tf")
        data = "tf.data.Dataset.from_tensors((X, y)).repeat(steps)"
        about = comment(_("All the rows at each step, as one long epoch: Keras is slow to start a new one."))
        if not writer.patience:  # early stopping looks at every step
            arguments += ", steps_per_execution=100"
    if writer.patience:
        check = "self.model.stop_training = should_stop(int(optimizer.iterations))"
        method = block("def on_train_batch_end(self, batch, logs=None)", check)
        callback = definition("class EarlyStopping(keras.callbacks.Callback)", method)
        stopping = lines(writer.early_stopping(), callback)
        data += ", callbacks=[EarlyStopping()]"
    fit = lines(about, f"model.fit({data}, shuffle=False, verbose=0)")
    compiling = f"model.compile(optimizer=optimizer, {arguments})"
    # Layers follow the policy, which stops following floatx once a notebook has built its first layer.
    in_float64 = lines('keras.config.set_floatx("float64")', 'keras.config.set_dtype_policy("float64")')
    return [
        _heading(writer, writer.keras_title, *imports),
        batch_lines(writer.plan, "X", "np.full(len({rows}), {share}, float)"),
        lines(in_float64, writer.keras_model(), loss_class),
        lines(_keras_optimizer(writer, "keras"), compiling, stopping, fit if steps else None),
    ]


def _torch(writer: Writer, steps: int) -> list[str | None]:
    plan = writer.plan
    variables = [
        f"{name} = torch.tensor({value}, dtype=torch.float64, requires_grad=True)"
        for name, value in writer.starts.items()
    ]
    if call := _own_optimizer(plan, plan.optimizer.torch, f"[{', '.join(writer.starts)}], lr=learning_rate"):
        setup = [f"optimizer = torch.optim.{call}"]
        update = ["optimizer.zero_grad()", "cost.backward()", "optimizer.step()"]
        if plan.schedule != "constant":
            share = _schedule_code(plan, template="{}")
            setup.append(f"schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: {share})")
            update.append("schedule.step()")
    else:
        setup = _first_state(writer, "torch.full_like({name}, {value!r})")
        in_place = _written_update(writer, "{}.grad", "{} -= {}", "{}.copy_({})")
        update = [f"{name}.grad = None" for name in writer.starts]
        update += ["cost.backward()", block("with torch.no_grad()", in_place)]
    costing = lines(writer.cost(), _progress(writer, steps, [f"{name}.item()" for name in writer.reported]))
    return [
        _heading(
            writer, _("Gradient descent in PyTorch, with autograd."), "import numpy as np", "import torch"
        ),
        batch_lines(plan, writer.x),
        lines(*(f"{name} = torch.tensor({name})" for name in writer.tables)),
        lines(writer.before_starts(), *variables, *setup),
        _loop(writer, paragraphs(costing, lines(*update))),
    ]


STYLES = {
    "numpy": Style("NumPy", NUMPY, _numpy),
    "tensorflow": Style("GradientTape", TENSORFLOW, _tensorflow),
    "keras": Style("Keras", KERAS, _keras),
    "torch": Style("PyTorch", TORCH, _torch),
}
