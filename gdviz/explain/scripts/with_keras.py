"""The loop as Keras's `fit`."""

from gdviz.core.i18n import _
from gdviz.explain.scripts.parts import Parts, comment, lines
from gdviz.explain.scripts.updates import keras_optimizer

_QUICK_EPOCHS = 300  # Keras spends about 20 ms on setting up each


def heading(parts: Parts) -> str:
    modules = ["import keras", "import numpy as np", *["import tensorflow as tf"] * _is_long(parts)]
    return parts.heading(parts.keras_title, *modules)


def blocks(parts: Parts) -> list[str]:
    model, loss = parts.keras_model()
    in_hundreds = ", steps_per_execution=100" if _is_long(parts) else ""
    return [
        parts.settings(),
        parts.batch_generator("np.full(len({1}), {0}, float)"),
        lines('keras.config.set_floatx("float64")', model),
        lines(
            keras_optimizer(parts, "keras"),
            f"model.compile(optimizer=optimizer, {loss}{in_hundreds})",
            _fit(parts),
        ),
        parts.ending("{}"),
    ]


def _is_long(parts: Parts) -> bool:
    return not parts.plan.batch_size and parts.steps > _QUICK_EPOCHS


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
