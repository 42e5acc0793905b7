"""The run in Keras: one Dense layer, and fit."""

from gdviz.core.i18n import _
from gdviz.files.scripts.data import is_inline
from gdviz.files.scripts.parts import Parts, comment, lines
from gdviz.files.scripts.with_tensorflow import keras_optimizer

_QUICK_EPOCHS = 300  # Keras spends about 20 ms on setting up each
_LOSSES = {
    "mse": 'loss="mse"',
    "half-mse": 'loss="mse", loss_weights=0.5',
    "sse": 'loss=keras.losses.MeanSquaredError(reduction="sum")',
    "mae": 'loss="mae"',
    "huber": "loss=keras.losses.Huber(delta)",
    "log-loss": "loss=keras.losses.BinaryCrossentropy(from_logits=True)",
}


def heading(parts: Parts) -> str:
    title = _("Gradient descent in Keras, with one Dense layer.")
    modules = ["import keras", "import numpy as np", *["import tensorflow as tf"] * _is_long(parts)]
    return parts.imports(title, modules, not is_inline(parts.plan))


def blocks(parts: Parts) -> list[str]:
    plan = parts.plan
    start = f"{parts.weights_literal()}.reshape(-1, 1)" + f", np.array([{parts.start[1]!r}])" * parts.bias
    model = lines(
        'keras.config.set_floatx("float64")',
        f"layer = keras.layers.Dense({_layer_arguments(parts)})",
        f"model = keras.Sequential([keras.Input(shape=({len(plan.problem.design.terms)},)), layer])",
        parts.start_comment,
        f"layer.set_weights([{start}])",
    )
    training = lines(
        keras_optimizer(parts, "keras"),
        f"model.compile(optimizer=optimizer, {_compile_arguments(parts)})",
        _fit(parts),
    )
    generator = parts.batch_generator("np.full(len({1}), {0}, float)") if plan.batch_size else ""
    ending = parts.ending("layer.get_weights()[0][:, 0]", "layer.get_weights()[1][0]")
    return [parts.settings(), generator, model, training, ending]


def _layer_arguments(parts: Parts) -> str:
    spec, arguments = parts.plan.spec, ["1"]
    if not parts.bias:
        arguments.append("use_bias=False")
    if spec.model == "wave":
        arguments.append("activation=keras.ops.sin")
    if spec.l2 and parts.penalises_data_units:
        weights = "W[:, 0] / std" if parts.plan.scale == "standard" else "keras.ops.matmul(mix, W)"
        arguments.append(f"kernel_regularizer=lambda W: l2 * keras.ops.sum(({weights}) ** 2)")
    elif spec.l2:
        arguments.append("kernel_regularizer=keras.regularizers.L2(l2)")
    return ", ".join(arguments)


def _is_long(parts: Parts) -> bool:
    return not parts.plan.batch_size and parts.steps > _QUICK_EPOCHS


def _compile_arguments(parts: Parts) -> str:
    return _LOSSES[parts.plan.spec.cost] + ", steps_per_execution=100" * _is_long(parts)


def _fit(parts: Parts) -> str | None:
    if not parts.steps:
        return None
    if parts.plan.batch_size:
        return "model.fit(batches(), steps_per_epoch=steps, shuffle=False, verbose=0)"
    if not _is_long(parts):
        return "model.fit(X, y, epochs=steps, batch_size=len(y), shuffle=False, verbose=0)"
    return lines(
        comment(_("All the rows at each step, as one long epoch: Keras is slow to start a new one.")),
        "model.fit(tf.data.Dataset.from_tensors((X, y)).repeat(steps), shuffle=False, verbose=0)",
    )
