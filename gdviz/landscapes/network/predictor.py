"""What a network predicts, and what each of its units responds to."""

import numpy as np

from gdviz.core.arrays import Floats
from gdviz.core.i18n import _
from gdviz.core.models import Model
from gdviz.core.scaling import Scaling
from gdviz.formulas.digits import subscript
from gdviz.formulas.functions import softmax
from gdviz.landscapes.linear.design import Design
from gdviz.landscapes.network.cost import Numbers
from gdviz.landscapes.network.layers import Layers, Pass
from gdviz.landscapes.predictor import Predictor

_DRAG_ROWS = 100


class NetworkPredictor(Predictor):
    def __init__(
        self, layers: Layers, model: Model, design: Design, scaling: Scaling, numbers: Numbers
    ) -> None:
        self.layers = layers
        self.model = model
        self.design = design
        self.scaling = scaling
        self.numbers = numbers
        self.examples = design.examples

    def scaled(self, x: Floats) -> Floats:
        """Rows of features as descent sees them, with a one for the bias."""
        return self.scaling.apply(self.design.powers.expand(x))

    @np.errstate(all="ignore")
    def forward(self, x: Floats, parameters: Floats) -> Pass:
        return self.layers.forward(self.layers.matrices(parameters), self.scaled(x).T)

    @np.errstate(all="ignore")
    def logits(self, x: Floats, parameters: Floats) -> Floats:
        sums = self.forward(x, parameters).sums[-1]
        return sums.T if self.model.per_class else self.numbers.centre + self.numbers.spread * sums[0]

    @np.errstate(all="ignore")
    def predict(self, x: Floats, parameters: Floats) -> Floats:
        logits = self.logits(x, parameters)
        return softmax(logits.T).T if self.model.per_class else np.asarray(self.model.predict({"z": logits}))

    def equation(self, parameters: Floats, digits: int = 4, most_terms: int = 200) -> str:
        """Only its form: the numbers are too many for a line."""
        depth = len(self.layers.shapes)
        text = "x" if len(self.examples.data.features) == 1 else "X"
        left = f"H({text})"
        for layer in range(depth):
            number = subscript(layer + 1) if depth > 1 else ""
            text = f"{text}·W{number}" + f" + b{number}" * self.layers.bias
            if layer < depth - 1 and self.layers.activation is not None:
                text = self.layers.activation.text.replace("(z)", f"({text})")
        if self.model.classifies:
            text = f"{'softmax' if self.model.per_class else 'σ'}({text})"
        if len(text) > 20 * most_terms + 8:
            return _("{left}: layers of {sizes}").format(
                left=left, sizes="-".join(map(str, self.layers.sizes))
            )
        return f"{left} = {text}"

    def dragged(self, parameters: Floats, grabbed: Floats, row: Floats, y: float) -> Floats:
        """Only the last layer moves, and so that the curve changes least over the data."""
        if self.model.per_class:
            return parameters
        if self.model.classifies:
            probability = float(np.clip(y, 0.02, 0.98))
            y = np.log(probability / (1 - probability))
        rows = np.vstack([row, self.examples.train.x[:_DRAG_ROWS]])
        inputs = self.forward(rows, parameters).inputs[-1]
        squares = inputs @ inputs.T
        direction = np.linalg.lstsq(squares + 1e-4 * np.diag(np.diag(squares)), inputs[:, 0])[0]
        pace = self.numbers.spread * direction @ inputs[:, 0]
        moved = parameters.copy()
        if pace > 1e-200:
            moved[self.layers.slices[-1]] += direction * (y - self.logits(row, parameters)[0]) / pace
        return moved
