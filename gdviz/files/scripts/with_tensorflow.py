"""The loop in TensorFlow, with GradientTape and, for batches, tf.data."""

from gdviz.core.i18n import _
from gdviz.files.scripts.data import is_inline
from gdviz.files.scripts.parts import Parts, comment, indented, lines

_EAGER_STEPS = 2_000  # a few seconds
_COSTS = {
    "mse": "tf.reduce_mean(tf.square(hypothesis - {y}))",
    "half-mse": "tf.reduce_mean(tf.square(hypothesis - {y})) / 2",
    "sse": "tf.reduce_sum(tf.square(hypothesis - {y}))",
    "mae": "tf.reduce_mean(tf.abs(hypothesis - {y}))",
    "huber": "tf.reduce_mean(tf.where(size <= delta, size**2 / 2, delta * (size - delta / 2)))",
    "log-loss": "tf.reduce_mean(tf.nn.softplus(z) - {y} * z)",
}


def heading(parts: Parts) -> str:
    title = _("Gradient descent in TensorFlow, with GradientTape.")
    return parts.imports(title, ["import numpy as np", "import tensorflow as tf"], not is_inline(parts.plan))


def _is_plain(parts: Parts) -> bool:
    return parts.plan.spec.optimizer == "gd" and parts.plan.schedule == "constant"


def keras_optimizer(parts: Parts, keras: str) -> str:
    plan, steps = parts.plan, max(parts.plan.steps, 1)
    schedule = {
        "step": f"ExponentialDecay(learning_rate, {steps} / 4, 0.5, staircase=True)",
        "exponential": f"ExponentialDecay(learning_rate, {steps}, 0.01)",
        "cosine": f"CosineDecay(learning_rate, {steps})",
    }.get(plan.schedule)
    return lines(
        f"schedule = {keras}.optimizers.schedules.{schedule}" if schedule else None,
        f"optimizer = {keras}.optimizers."
        + plan.optimizer.keras.format("schedule" if schedule else "learning_rate"),
    )


def blocks(parts: Parts) -> list[str]:
    start = lines(
        parts.start_comment,
        f"W = tf.Variable({parts.weights_literal()}, dtype=tf.float64)",
        f"b = tf.Variable({parts.start[1]!r}, dtype=tf.float64)" if parts.bias else None,
    )
    optimizer = ""
    if not _is_plain(parts):
        optimizer = lines('tf.keras.config.set_floatx("float64")', keras_optimizer(parts, "tf.keras"))
    x, y = (f"{parts.x}_batch", "y_batch") if parts.plan.batch_size else (parts.x, "y")
    arguments = parts.batch_names if parts.plan.batch_size else f"{x}, {y}"
    function = ""
    if parts.steps > _EAGER_STEPS:
        function = lines(
            "\n@tf.function  # " + _("A graph is many times faster than eager TensorFlow."),
            f"def train_step({arguments}):",
            indented(_gradient(parts, x, y), _update(parts), "return cost\n"),
        )
        body = lines(f"cost = train_step({arguments})", parts.report(["cost"]))
    else:
        shown = ["cost"] if parts.matrix else [*(f"{name}.numpy()" for name in parts.names), "cost"]
        body = lines(_gradient(parts, x, y), parts.report(shown), _update(parts))
    ending = parts.ending("W.numpy()", "b.numpy()")
    generator = parts.batch_generator("np.array({0}, float)") if _needs_generator(parts) else ""
    return [
        parts.settings(),
        generator,
        start,
        optimizer,
        function,
        _loop(parts, body, bool(function)),
        ending,
    ]


def _gradient(parts: Parts, x: str, y: str) -> str:
    spec = parts.plan.spec
    z = (f"tf.linalg.matvec({x}, W)" if parts.matrix else f"W * {x}") + " + b" * parts.bias
    forward = {
        "linear": f"hypothesis = {z}",
        "logistic": f"z = {z}  # " + _("the hypothesis is sigmoid(z)"),
        "wave": f"hypothesis = tf.sin({z})",
    }
    penalty = None
    if spec.l2:
        weights = parts.in_data_units("W") if parts.penalises_data_units else "W"
        penalty = (
            f"cost += l2 * tf.reduce_sum(tf.square({weights.replace('mix @ W', 'tf.linalg.matvec(mix, W)')}))"
        )
    return lines(
        "with tf.GradientTape() as tape:",
        indented(
            forward[spec.model],
            f"size = tf.abs(hypothesis - {y})" if spec.cost == "huber" else None,
            "cost = " + _COSTS[spec.cost].format(y=y) + " * share" * parts.plan.even_weights,
            penalty,
        ),
        "dW, db = tape.gradient(cost, [W, b])" if parts.bias else "dW = tape.gradient(cost, W)",
    )


def _update(parts: Parts) -> str:
    if _is_plain(parts):
        return lines(*(f"{name}.assign_sub(learning_rate * d{name})" for name in parts.names))
    return f"optimizer.apply_gradients([{', '.join(f'(d{name}, {name})' for name in parts.names)}])"


def _needs_generator(parts: Parts) -> bool:
    return parts.plan.even_weights or parts.plan.all_rows_from is not None


def _loop(parts: Parts, body: str, in_graph: bool) -> str:
    plan, x = parts.plan, parts.x
    if not plan.batch_size:
        tensors = f"{x}, y = tf.constant({x}), tf.constant(y)" if in_graph else None
        return lines(tensors, "for step in range(steps):", indented(body))
    if _needs_generator(parts):
        return lines(f"for step, ({parts.batch_names}) in zip(range(steps), batches()):", indented(body))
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
