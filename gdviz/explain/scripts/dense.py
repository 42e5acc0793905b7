"""The script of a dense model: a line, a classifier or a network.

Weights are matrices of the shape (inputs, units), as in Keras. Outside Keras, a model of one unit has a
vector W instead, or a plain number if it has one term, so that a line reads `W * x + b`.
"""

import re

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.catalog.activations import ACTIVATIONS, INITIALIZERS
from gdviz.core.i18n import _
from gdviz.engine.plan import Plan
from gdviz.explain.scripts.data import CENTRES, SPREADS, scaling_lines, split_lines, term_lines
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
    literal,
    paragraphs,
)
from gdviz.explain.scripts.writer import INLINE_VALUES, FittedWriter
from gdviz.formulas.printing import code
from gdviz.formulas.tree import names_in, parse
from gdviz.objectives.objective import DenseObjective

_CROSS_ENTROPIES = {
    TENSORFLOW: "tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels={y}, logits=z))",
    TORCH: "torch.nn.functional.cross_entropy(z, {y})",
}


def _identifier(name: str) -> str:
    return name.replace("-", "_")


class DenseWriter(FittedWriter):
    """Layers are counted from 0 here, and from 1 in the script."""

    def __init__(self, plan: Plan, objective: DenseObjective, library: Library) -> None:
        super().__init__(plan, objective, library)
        self.problem = objective.problem
        self.model = objective.model
        self.layers = self.model.layers
        self.last = len(self.layers.shapes) - 1  # the output layer, and so the number of hidden ones
        self.outputs = self.layers.sizes[-1]
        self.activation = ACTIVATIONS[self.spec.activation]
        self.ndim = 2  # of each W
        self.initializer: str | None = None  # the rule by which the script draws its start
        self.saves_start = False  # in the data's file. One unit's start is always written out.
        if not self.layers.is_one_unit:
            self.initializer = self._find_initializer()
            self.saves_start = self.layers.size > INLINE_VALUES
        elif library != KERAS:
            self.ndim = 0 if self.layers.sizes[0] == 1 else 1
        self.x = "X" if self.ndim else "x"
        self.starts = self._starts()
        self.reported = [] if self.ndim else list(self.starts)
        self.keras_title = _("Gradient descent in Keras, with one Dense layer.")
        if self.last:
            self.keras_title = _("Gradient descent in Keras, with Dense layers.")

    def _name(self, letter: str, layer: int) -> str:
        return f"{letter}{layer + 1}" if self.last else letter

    # The data

    def data(self, file_name: str) -> str:
        design = self.model.design
        return paragraphs(
            self.loading(file_name, len(design.terms)),
            term_lines(design.powers),
            split_lines(self.examples, self.spec, self.x),
            scaling_lines(design, self.model.scaling, self.x),
            self._target_scaling() if self.model.scales_target else None,
        )

    def _target_scaling(self) -> str:
        return lines(
            comment(_("The network learns y standardized, and these turn its output back into y's units.")),
            "y_mean = float(y.mean())" if self.layers.bias else None,
            "y_std = float(y.std())" if np.ptp(self.examples.train.y) else f"y_std = {self.model.spread!r}",
        )

    def _in_target_units(self, z: str) -> str:
        if not self.model.scales_target:
            return z
        return f"y_mean + y_std * {z}" if self.layers.bias else f"y_std * {z}"

    def _unscaled(self, weights: str, library: Library) -> str:
        """Write the first layer's weights for the terms as they were before scaling."""
        if self.model.scaling.kind in SPREADS:
            return f"{weights} / {library.tensor.format(self._spread)}"
        return self._product(library.tensor.format("mix"), weights, library)

    @property
    def _spread(self) -> str:
        name = SPREADS[self.model.scaling.kind]
        return f"{name}[:, None]" if self.ndim == 2 and self.model.scaling.kind != "shared" else name

    # The start

    def _find_initializer(self) -> str | None:
        """Name the rule that draws the run's start from its seed, unless the start is all zeros."""
        if not self.plan.start.any():
            return None
        drawn = ((name, self.layers.draw(rule, self.spec.seed)) for name, rule in INITIALIZERS.items())
        return next((name for name, start in drawn if np.array_equal(start, self.plan.start)), None)

    def _starts(self) -> dict[str, str]:
        starts = {}
        for layer, (weights, bias) in enumerate(self.layers.pairs(self.plan.start)):
            if self.ndim < 2:
                weights, bias = weights.squeeze(), bias.squeeze()
            starts[self._name("W", layer)] = self._start("W", layer, weights)
            if self.layers.bias:
                starts[self._name("b", layer)] = self._start("b", layer, bias)
        return starts

    def _start(self, letter: str, layer: int, values: Floats) -> str:
        """Write one variable's start: as zeros, drawn as gdviz drew it, read from a file, or in full."""
        shape = str(values.shape if values.ndim == 2 else values.size)
        if values.ndim and not values.any():
            return f"np.zeros({shape})"
        if self.initializer:
            if letter == "W" and self._drawing_function():
                return _identifier(self.initializer) + shape
            rule = INITIALIZERS[self.initializer]
            return rule.draw_code(repr(rule.scale_for(*self.layers.sizes[layer : layer + 2])), shape)
        if not self.saves_start:
            return literal(values)
        self.saved_arrays[self._name(letter, layer)] = values
        self.data_suffix = ".npz"
        return f'saved["{self._name(letter, layer)}"]'

    def _drawing_function(self) -> str | None:
        """Define the function that draws a layer's weights, if their scale depends on the layer's size."""
        if self.initializer is None or not names_in(parse(INITIALIZERS[self.initializer].scale)):
            return None
        rule = INITIALIZERS[self.initializer]
        return definition(
            f"def {_identifier(self.initializer)}(inputs, units)",
            docstring(_(rule.description)) if rule.description else None,
            f"scale = {code(parse(rule.scale))}",
            f"return {rule.draw_code('scale', '(inputs, units)')}",
        )

    def before_starts(self) -> str:
        return lines(
            self._forward_function() if self.last and self.library != KERAS else None,
            self._drawing_function(),
            comment(
                _("The start.") if self.model.scale == "none" else _("The start, for the scaled features.")
            ),
            f"rng = np.random.default_rng({self.spec.seed})" if self.initializer else None,
        )

    # The forward pass

    def _product(self, x: str, weights: str, library: Library) -> str:
        templates = ("{1} * {0}", library.matvec, library.matmul)
        return templates[self.ndim].format(x, weights)

    def _affine(self, layer: int, x: str) -> str:
        product = self._product(f"h{layer}" if layer else x, self._name("W", layer), self.library)
        return f"{product} + {self._name('b', layer)}" if self.layers.bias else product

    def _activation_function(self) -> str:
        value = code(self.activation.formula, self.library.module)
        return definition(f"def {_identifier(self.spec.activation)}(z)", f"return {value}")

    def _returned(self, z: str) -> str:
        """List what `forward` returns. Back-propagation by hand needs the hidden layers' values too."""
        hidden = [f"h{layer + 1}" for layer in range(self.last) if self.library == NUMPY]
        return ", ".join([*hidden, z])

    def _forward_function(self) -> str:
        built_in = re.fullmatch(r"z|[\w.]+\(z\)", code(self.activation.formula, self.library.module))
        hidden = []
        for layer in range(self.last):
            value = f"{_identifier(self.spec.activation)}({self._affine(layer, 'X')})"
            if built_in:
                value = code(self.activation.formula, self.library.module, {"z": self._affine(layer, "X")})
            hidden.append(f"h{layer + 1} = {value}")
        z = self._in_target_units("z[:, 0]") if self.outputs == 1 else "z"
        body = [*hidden, f"z = {self._affine(self.last, 'X')}", f"return {self._returned(z)}"]
        return lines(None if built_in else self._activation_function(), definition("def forward(X)", *body))

    def forward(self, x: str, z: str) -> str:
        return f"{self._returned(z)} = forward({x})" if self.last else f"{z} = {self._affine(0, x)}"

    # The cost and its gradient

    def cost_settings(self) -> str:
        unit = self.problem.cost_unit(self.model)
        if not self.spec.l2 or unit == 1:
            return super().cost_settings()
        about = _("The cost is in the units of y, not standardized, so the penalty is scaled to match.")
        return lines(super().cost_settings(), comment(about), f"l2 = l2 * {unit!r}")

    @property
    def _penalises_data_units(self) -> bool:
        """The penalty measures the weights in the data's units, and not those that descent sees."""
        return self.layers.is_linear and self.problem.penalised != self.model.scaling.kind

    def penalty(self) -> str:
        weights = [self._name("W", layer) for layer in range(self.last + 1)]
        if self._penalises_data_units:
            weights = [f"({self._unscaled('W', self.library)})"]
        squares = [f"{each} ** 2" for each in weights]
        if self.ndim:
            squares = [self.library.reduce.format("sum", each) for each in squares]
        return f"l2 * ({' + '.join(squares)})" if self.last else f"l2 * {squares[0]}"

    def _penalty_slope(self, weights: str) -> str:
        if not self._penalises_data_units:
            return f"2 * l2 * {weights}"
        if self.model.scaling.kind in SPREADS:
            return f"2 * l2 * W / {self._spread}**2"
        return "2 * l2 * mix.T @ mix @ W" if self.ndim else "2 * l2 * W * mix**2"

    def mean_loss(self, x: str, y: str) -> tuple[str, str]:
        if self.outputs == 1:
            return super().mean_loss(x, y)
        if self.library != NUMPY:
            about = comment(_("This cost applies softmax to z by itself."))
            return lines(self.forward(x, "z"), about), _CROSS_ENTROPIES[self.library].format(y=y)
        softmax = lines(
            self.forward(x, "z"),
            comment(_("Softmax, by way of its logarithm, so that exp cannot overflow.")),
            "log_hypothesis = z - np.logaddexp.reduce(z, axis=1, keepdims=True)",
            "hypothesis = np.exp(log_hypothesis)",
            f"one_hot = np.eye({self.outputs})[{y}]",
        )
        return softmax, "-np.mean(np.sum(one_hot * log_hypothesis, axis=1))"

    def gradient(self) -> str:
        x = self.step_data[0]
        dz = self._name("dz", self.last)
        if self.outputs > 1:
            steps = [self.row_slopes(dz, parse("H - one_hot"))]
        elif self.ndim == 2:
            column = "slopes[:, None] * y_std" if self.model.scales_target else "slopes[:, None]"
            steps = [self.row_slopes(), f"{dz} = {column}"]
        else:
            steps = [self.row_slopes()]
        for layer in reversed(range(self.last + 1)):
            weights = self._name("W", layer)
            dz = self._name("dz", layer) if self.ndim == 2 else "slopes"
            slope = f"{f'h{layer}' if layer else x}.T @ {dz}" if self.ndim else f"np.sum(slopes * {x})"
            if self.spec.l2:
                slope += f" + {self._penalty_slope(weights)}"
            steps.append(f"d{weights} = {slope}")
            if self.layers.bias:
                total = f"{dz}.sum(axis=0)" if self.ndim == 2 else "np.sum(slopes)"
                steps.append(f"d{self._name('b', layer)} = {total}")
            if layer:
                steps.append(self._back_through(layer, x))
        return lines(*steps)

    def _back_through(self, layer: int, x: str) -> str:
        """Write the step from the slopes by this layer's sums to those by the sums of the layer before."""
        formula = self.activation.written_slope
        slope = code(formula, "np", {"h": f"h{layer}", "z": f"z{layer}"})
        about = _("Back to layer {number}: through the weights, then times the activation's slope.")
        return lines(
            comment(about.format(number=layer)),
            f"z{layer} = {self._affine(layer - 1, x)}" if "z" in names_in(formula) else None,
            f"dz{layer} = (dz{layer + 1} @ W{layer + 1}.T) * ({slope})",
        )

    # Keras

    def _keras_layer(self, layer: int) -> str:
        arguments = [str(self.layers.sizes[layer + 1])]
        remark = ""
        if layer < self.last:
            name = self.activation.keras
            arguments.append(
                f'activation="{name}"' if name else f"activation={_identifier(self.spec.activation)}"
            )
        elif self.loss_applies_output:
            remark = "  # " + _("no activation: the loss applies it (from_logits)")
        if not self.layers.bias:
            arguments.append("use_bias=False")
        if self.spec.l2:
            penalty = "Penalty()" if self._penalises_data_units else "keras.regularizers.L2(l2)"
            arguments.append(f"kernel_regularizer={penalty}")
        return f"keras.layers.Dense({', '.join(arguments)}),{remark}"

    def keras_model(self) -> str:
        layers = [f"keras.Input(shape=({self.layers.sizes[0]},)),"]
        layers += map(self._keras_layer, range(self.last + 1))
        if self.model.scales_target:
            layers.append(f"keras.layers.Lambda(lambda z: {self._in_target_units('z')}),")
        if not (self.output.is_identity or self.loss_applies_output):
            layers.append(
                f"keras.layers.Activation(lambda z: {self.row_code(parse(self.output.hypothesis))}),"
            )
        penalty = None
        if self.spec.l2 and self._penalises_data_units:
            # It is a class, since Colab's Keras refuses a plain function.
            call = block("def __call__(self, W)", f"return {self.penalty()}")
            penalty = definition("class Penalty(keras.regularizers.Regularizer)", call)
        return lines(
            penalty,
            self._activation_function() if self.last and not self.activation.keras else None,
            bracketed("model = keras.Sequential([", layers, "])"),
            self.before_starts(),
            *(f"{name} = {value}" for name, value in self.starts.items()),
            f"model.set_weights([{', '.join(self.starts)}])",
        )

    # The result

    def _back_to_data(self) -> str | None:
        """Write the NumPy lines that take the scaling into the first layer, and that of y into the last."""
        scaling = self.model.scaling
        if scaling.kind == "none":
            return None
        weights, bias = self._name("W", 0), self._name("b", 0)
        steps = [comment(_("Back to the data's own units.")), f"{weights} = {self._unscaled(weights, NUMPY)}"]
        if self.layers.bias:
            steps.append(f"{bias} = {bias} - {self._product(CENTRES[scaling.kind], weights, NUMPY)}")
        powers = self.model.design.powers
        if powers.origin.any():
            steps.append(comment(_("Multiply out the brackets, to get the weights of the plain powers.")))
            if self.layers.bias:
                steps.append(f"expanded = {literal(powers.to_plain)} @ np.concatenate([{weights}, [{bias}]])")
                steps.append(f"{weights}, {bias} = expanded[:-1], expanded[-1]")
            else:
                steps.append(f"{weights} = {literal(powers.to_plain)} @ {weights}")
        if self.model.scales_target:
            weights, bias = self._name("W", self.last), self._name("b", self.last)
            steps.append(f"{weights} = y_std * {weights}")
            if self.layers.bias:
                steps.append(f"{bias} = {self._in_target_units(bias)}")
        return lines(*steps)

    def _print_output_layer(self) -> str:
        """Print the weights as a list, and the bias as a number if there is one output."""
        w, b = self._name("W", self.last), self._name("b", self.last)
        if self.outputs > 1:
            weights, bias, no_bias = f"{w}.tolist()", f"{b}.tolist()", f"[0.0] * {self.outputs}"
        else:
            weights = (f"[float({w})]", f"{w}.tolist()", f"{w}[:, 0].tolist()")[self.ndim]
            bias = f"float({b}[0])" if self.ndim == 2 else f"float({b})"
            no_bias = "0.0"
        return lines(
            comment(_("The output layer.")) if self.last else None,
            f'print("weights:", {weights})',
            f'print("bias:", {bias if self.layers.bias else no_bias})',
        )

    def ending(self) -> str:
        scoring, printing_scores = self.scores()
        arrays = (
            f"[{', '.join(self.starts)}] = model.get_weights()" if self.library == KERAS else self.to_numpy()
        )
        of_output = (self._name("W", self.last), self._name("b", self.last))
        hidden = [f'print("{name}:", {name}.tolist())' for name in self.starts if name not in of_output]
        # The scores follow the hidden layers, whose numbers may fill many screens.
        printing = lines(*hidden, printing_scores, self._print_output_layer())
        return paragraphs(scoring, lines(arrays, self._back_to_data()), printing)
