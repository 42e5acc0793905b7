"""The loop in TensorFlow, with GradientTape and, for batches, tf.data."""

from gdviz.core.i18n import _
from gdviz.explain.scripts.parts import Parts, comment, indented, lines
from gdviz.explain.scripts.updates import keras_optimizer
from gdviz.formulas.printing import code
from gdviz.formulas.tree import Call, Formula, Name

_EAGER_STEPS = 2_000  # a few seconds


def heading(parts: Parts) -> str:
    title = _("Gradient descent in TensorFlow, with GradientTape.")
    return parts.heading(title, "import numpy as np", "import tensorflow as tf")


def blocks(parts: Parts) -> list[str]:
    variables = (f"{name} = tf.Variable({value}, dtype=tf.float64)" for name, value in parts.starts().items())
    optimizer = ""
    if _plain_step(parts) is None:
        optimizer = lines('tf.keras.config.set_floatx("float64")', keras_optimizer(parts, "tf.keras"))
    function = ""
    body = lines(_gradient(parts), parts.report("{}.numpy()"), _update(parts))
    if parts.steps > _EAGER_STEPS:
        call = f"train_step({', '.join(parts.data_names)})"
        function = lines(
            "\n@tf.function  # " + _("A graph is many times faster than eager TensorFlow."),
            f"def {call}:",
            indented(_gradient(parts), _update(parts), "return cost\n"),
        )
        body = lines(f"cost = {call}", parts.report(None))
    return [
        parts.settings(),
        parts.batch_generator("np.array({0}, float)") if _needs_generator(parts) else "",
        lines(parts.before_starts, *variables),
        optimizer,
        function,
        _loop(parts, body, bool(function)),
        parts.ending("{}.numpy()"),
    ]


def _gradient(parts: Parts) -> str:
    gradients = ", ".join(f"d{name}" for name in parts.names)
    sources = f"[{', '.join(parts.names)}]" if len(parts.names) > 1 else parts.names[0]
    taping = lines("with tf.GradientTape() as tape:", indented(parts.cost()))
    return lines(taping, f"{gradients} = tape.gradient(cost, {sources})")


def _plain_step(parts: Parts) -> Formula | None:
    """What is taken from a parameter, if the update is no more than that."""
    rule = parts.plan.spec.rule
    match rule.assignments:
        case [("p", Call("-", (Name("p"), step)))] if (
            parts.plan.schedule == "constant" and "t" not in rule.names
        ):
            return step
    return None


def _update(parts: Parts) -> str:
    step = _plain_step(parts)
    if step is None:
        return f"optimizer.apply_gradients([{', '.join(f'(d{name}, {name})' for name in parts.names)}])"
    numbers = ("rate", *parts.plan.spec.constants)
    renamings = ({"p": name, "g": f"d{name}", "rate": "learning_rate"} for name in parts.names)
    return lines(*(f"{names['p']}.assign_sub({code(step, 'tf', names, numbers)})" for names in renamings))


def _needs_generator(parts: Parts) -> bool:
    return parts.plan.even_weights or parts.plan.all_rows_from is not None


def _loop(parts: Parts, body: str, in_graph: bool) -> str:
    plan = parts.plan
    x = parts.x
    if not plan.batch_size:
        tensors = [f"{name} = tf.constant({name})" for name in parts.tables if in_graph]
        return lines(*tensors, parts.loop(body))
    if _needs_generator(parts):
        return parts.loop(body)
    epochs = -(-parts.steps // plan.steps_an_epoch)
    dataset = [f"batches = tf.data.Dataset.from_tensor_slices(({x}, y)).batch(batch_size).repeat()"]
    if plan.spec.shuffle:
        dataset = [
            comment(_("Shuffle with NumPy, so that every script here sees the same batches.")),
            f"rng = np.random.default_rng({plan.spec.seed})",
            f"orders = np.array([rng.permutation(len(y)) for epoch in range({max(epochs, 1)})])",
            "batches = (",
            indented(
                "tf.data.Dataset.from_tensor_slices(orders)",
                ".flat_map(lambda order: tf.data.Dataset.from_tensor_slices(order).batch(batch_size))",
                f".map(lambda rows: (tf.gather({x}, rows), tf.gather(y, rows)))",
            ),
            ")",
        ]
    return lines(*dataset, f"for step, ({x}_batch, y_batch) in zip(range(steps), batches):", indented(body))
