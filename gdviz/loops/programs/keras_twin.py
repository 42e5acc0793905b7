"""Training a Keras model on variables that are not its own, which works where it cannot be copied."""

from collections.abc import Mapping
from typing import Any

import keras  # the learner's own
import numpy as np

from gdviz.engine.runtime import tensorflow


class Twin(keras.Model):
    def __init__(self, model: Any, first: Mapping[int, np.ndarray], optimizer: Any, loss: Any) -> None:
        """`first` holds the first weights, by the `id` of their variable. Any others start as they are."""
        super().__init__(autocast=False)
        self.source = lambda: model  # as an attribute, Keras would take it for a part, and train it
        self.own = []
        for variable in (*model.trainable_variables, *model.non_trainable_variables):
            start = first.get(id(variable), variable.numpy())
            self.own.append(keras.Variable(start, dtype=variable.dtype, trainable=variable.trainable))
            self.own[-1].constraint = variable.constraint
        self.built = True
        self.compile(optimizer, loss)
        optimizer.build(self.trainable_variables)
        self._start = [variable.numpy() for variable in (*self.own, *optimizer.variables)]
        self._loops: dict[str, Any] = {}

    def call(self, x: Any, training: bool = False) -> Any:
        """Until Keras 3.13 at least, `stateless_call` fails on a model whose `call` takes no `training`."""
        model = self.source()
        variables = (*model.trainable_variables, *model.non_trainable_variables)
        values = [keras.ops.convert_to_tensor(variable) for variable in self.own]
        with keras.StatelessScope(list(zip(variables, values, strict=True)), collect_losses=True) as scope:
            outputs = model(x, training=training)
            penalties = model.losses
        count = len(model.trainable_variables)
        for own, variable in zip(self.own[count:], variables[count:], strict=True):
            own.assign(scope.get_current_value(variable))
        for penalty in penalties:
            self.add_loss(penalty)
        return outputs

    def restart(self) -> None:
        for variable, value in zip((*self.own, *self.optimizer.variables), self._start, strict=True):
            variable.assign(value)

    def source_weights(self) -> list[np.ndarray]:
        """Return the trained values, in the order of the model's `get_weights`."""
        model = self.source()
        variables = (*model.trainable_variables, *model.non_trainable_variables)
        own = dict(zip(map(id, variables), self.own, strict=True))
        return [own[id(variable)].numpy() for variable in model.weights]

    def take_steps(self, batches: list[np.ndarray]) -> None:
        """Train on x, y and the rows' weights, each with one batch after another along its first axis.

        `fit` is slower, and its traces would count towards a warning in the learner's own next `fit`.
        """
        tf = tensorflow()
        specs = [tf.TensorSpec((None, *part.shape[1:]), part.dtype) for part in batches]

        def loop(*parts: Any) -> None:
            def step(number: Any) -> list[Any]:
                self.train_step(tuple(part[number] for part in parts))
                return [number + 1]

            tf.while_loop(lambda number: number < tf.shape(parts[0])[0], step, [0])

        if str(specs) not in self._loops:
            self._loops[str(specs)] = tf.function(loop, autograph=False).get_concrete_function(*specs)
        self._loops[str(specs)](*map(tf.constant, batches))
