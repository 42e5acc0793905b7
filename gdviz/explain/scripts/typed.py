"""The script of a typed function or hypothesis, with a variable for each parameter of its formula."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import reduce

import numpy as np

from gdviz.core.i18n import _
from gdviz.core.settings.spec import RunSpec
from gdviz.engine.plan import Plan
from gdviz.explain.scripts.data import split_lines
from gdviz.explain.scripts.text import (
    KERAS,
    NUMPY,
    TENSORFLOW,
    Library,
    block,
    comment,
    definition,
    lines,
    literal,
    paragraphs,
)
from gdviz.explain.scripts.writer import FittedWriter, Writer
from gdviz.formulas.calculus import derivative, written_derivative
from gdviz.formulas.evaluation import evaluate
from gdviz.formulas.functions import FUNCTIONS
from gdviz.formulas.printing import code
from gdviz.formulas.tree import ONE, Call, Formula, Name, Number, is_longer, names_in, parse, plus, times
from gdviz.objectives.objective import CurveObjective, FunctionObjective

_MOST_REPORTED = 6  # parameters in a line of progress
_LONGEST = 70  # numbers, names and operations in a formula that stands on one line
_LONGEST_ARGUMENT = 5  # and in an argument, once the formula is split
_LARGEST_INTEGER = 1e15  # the libraries may refuse a Python integer that is larger
# A script gives these names a meaning of its own, as it does those of the optimizer's rule.
_RESERVED = frozenset(
    """
    np tf keras torch Path folder path table test rng order orders first rows batch batches epochs epoch
    learning_rate rate steps step batch_size share l2 delta optimizer schedule Schedule Rule Loss
    tape train_step model layer Formula self cost hypothesis z error slopes predicted
    X X_batch X_test x_batch x_test y_batch y_test mix scales train validation X_validation x_validation
    y_validation patience best should_stop EarlyStopping threshold parts part inputs targets positive hits
    scores label score
    """.split()  # noqa: SIM905
)
_PART = re.compile(r"d?part\d+")


def script_names(names: Iterable[str], spec: RunSpec, taken: Collection[str] = ()) -> dict[str, str]:
    """Give each name of a formula a variable. It gains underscores if the script has another use for it."""
    rule = spec.rule
    prefixes = ["", "d", *(f"{target}_" for target, _formula in rule.assignments)]
    used = {*_RESERVED, *keyword.kwlist, *dir(builtins), *spec.constants, *taken, *({"t"} & set(rule.names))}
    used.update(prefix + "scaled" for prefix in prefixes)
    variables = {}
    for name in sorted(names, key=len):  # so that x keeps its name beside dx
        variable = unicodedata.normalize("NFKC", name)  # as Python reads it
        if variable.startswith("__"):  # which Python treats specially
            variable = f"p{variable}"
        while any(prefix + variable in used or _PART.fullmatch(prefix + variable) for prefix in prefixes):
            variable += "_"
        used.update(prefix + variable for prefix in prefixes)
        variables[name] = variable
    return variables


def _with_safe_numbers(formula: Formula) -> Formula:
    """Work out the constants that Python would hold as integers of a kind that the libraries refuse."""
    if not isinstance(formula, Call):
        return formula
    if not names_in(formula):
        value = float(evaluate(formula, {}))
        if value.is_integer() and (abs(value) > _LARGEST_INTEGER or formula.function in FUNCTIONS):
            return Number(value)
    return Call(formula.function, tuple(map(_with_safe_numbers, formula.arguments)))


def _split(formula: Formula, parameters: Sequence[str]) -> tuple[dict[str, Formula], Formula]:
    """Name the parts of a formula that is long, or has a long derivative. Return them, and what is left.

    The parts are in the order in which they are computed. Their names start with #, as no typed name does.
    """
    slopes = (written_derivative(formula, name) for name in parameters)
    if not is_longer(formula, _LONGEST) and all(slope and not is_longer(slope, _LONGEST) for slope in slopes):
        return {}, formula
    parts: dict[str, Formula] = {}

    def named(part: Formula) -> Formula:
        if not is_longer(part, _LONGEST_ARGUMENT) or set(names_in(part)) <= {"pi"}:
            return part
        name = f"#part{len(parts) + 1}"
        parts[name] = part
        return Name(name)

    def shortened(part: Formula) -> Formula:
        if not isinstance(part, Call):
            return part
        return Call(part.function, tuple(named(shortened(argument)) for argument in part.arguments))

    return parts, shortened(formula)


class FormulaWriter(Writer):
    """It writes a formula and its derivatives. In Keras, one layer holds all the parameters as a vector."""

    def set_formula(self, formula: Formula, variables: dict[str, str]) -> None:
        """Take the formula, and the script's variable for each name in it."""
        names = self.plan.objective.names
        self.variables = variables
        self.parameters = [variables[name] for name in names]
        self.parts, self.result = _split(_with_safe_numbers(formula), names)
        # Python's own floats raise an error on overflow, and give a complex root of a negative number.
        template = "np.float64({!r})" if self.library == NUMPY else "{!r}"
        self.starts = dict(zip(self.parameters, map(template.format, self.plan.start.tolist()), strict=True))
        self.reported = self.parameters if len(names) <= _MOST_REPORTED else []
        self.keras_title = _("Gradient descent in Keras, with the formula as a layer.")

    def _code(self, formula: Formula, renamed: Mapping[str, str]) -> str:
        own = {name: name[1:] for name in names_in(formula) if name.startswith("#")}
        return code(
            formula, self.library.module, {**self.variables, **renamed, **own, "pi": "np.pi"}, ("pi",)
        )

    def value_lines(self, target: str, renamed: Mapping[str, str]) -> str:
        """Set `target` to the formula's value. `renamed` has any variables that `variables` lacks."""
        parts = [f"{name[1:]} = {self._code(part, renamed)}" for name, part in self.parts.items()]
        return lines(*parts, f"{target} = {self._code(self.result, renamed)}")

    def slopes(self, outer: Formula, renamed: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
        """Apply the chain rule from the slope `outer` by the result, back through the parts.

        Return the lines that set the parts' slopes, and the slope of each parameter's variable.
        """
        terms: dict[str, list[Formula]] = {name: [] for name in self.plan.objective.names}
        varying = set(terms)
        for name, part in self.parts.items():
            if varying.intersection(names_in(part)):
                varying.add(name)
        steps = []
        earlier = [(Name(f"#d{name[1:]}"), part) for name, part in reversed(self.parts.items())]
        for slope_by_part, part in [(outer, self.result), *earlier]:
            for name in filter(varying.__contains__, names_in(part)):
                slope = times(slope_by_part, written_derivative(part, name) or derivative(part, name))
                if name in terms:
                    terms[name].append(slope)
                else:
                    steps.append(f"d{name[1:]} = {self._code(slope, renamed)}")
        sums = {self.variables[name]: reduce(plus, each) for name, each in terms.items()}
        return steps, {variable: self._code(total, renamed) for variable, total in sums.items()}

    def unpack(self, vector: str, library: Library) -> str:
        targets = ", ".join(self.parameters) if len(self.parameters) > 1 else f"({self.parameters[0]},)"
        if library in (TENSORFLOW, KERAS):
            return f"{targets} = {library.module}.unstack({vector})"
        return f"{targets} = {vector}"

    def keras_layer(self, features: int, *call: str | None) -> str:
        build = f"self.values = self.add_weight(shape=({len(self.parameters)},))"
        methods = paragraphs(block("def build(self, input_shape)", build), block("def call(self, X)", *call))
        return lines(
            definition("class Formula(keras.layers.Layer)", methods),
            "layer = Formula()",
            f"model = keras.Sequential([keras.Input(shape=({features},)), layer])",
            self.before_starts(),
            f"layer.set_weights([{literal(self.plan.start)}])",
        )

    def to_numpy(self) -> str:
        return self.unpack("layer.get_weights()[0]", NUMPY) if self.library == KERAS else super().to_numpy()

    def print_parameters(self) -> str:
        names = self.plan.objective.names
        return lines(*(f'print("{name}:", float({self.variables[name]}))' for name in names))


class FunctionWriter(FormulaWriter):
    """The formula is the cost itself."""

    def __init__(self, plan: Plan, objective: FunctionObjective, library: Library) -> None:
        super().__init__(plan, library)
        self.set_formula(objective.coordinates.typed.formula, script_names(objective.names, plan.spec))

    def data(self, file_name: str) -> str | None:
        if self.library != KERAS:
            return None
        about = comment(_("Keras's fit wants data, and a function has none. One row of zeros stands in."))
        return lines(about, "X = np.zeros((1, 1))", "y = np.zeros(1)")

    def cost(self) -> str:
        return self.value_lines("cost", {})

    def gradient(self) -> str:
        steps, slopes = self.slopes(ONE, {})
        about = comment(_("The gradient: how the cost changes with each parameter."))
        return lines(about, *steps, *(f"d{variable} = {slope}" for variable, slope in slopes.items()))

    def keras_model(self) -> str:
        return self.keras_layer(1, self.unpack("self.values", KERAS), self.cost(), "return X + cost")

    def keras_loss(self) -> tuple[None, str]:
        return None, "loss=lambda y, cost: cost"

    def ending(self) -> str:
        return lines(self.to_numpy(), self.print_parameters())


class HypothesisWriter(FittedWriter, FormulaWriter):
    """The formula is z. Under a scaling, descent moves one vector, `scaled`, which gives the parameters."""

    def __init__(self, plan: Plan, objective: CurveObjective, library: Library) -> None:
        super().__init__(plan, objective, library)
        self.model = objective.model
        self.features = len(self.examples.data.features)
        self.x = "X" if library == KERAS or self.features > 1 else "x"
        self.columns = self.model.columns if self.x == "X" else {}  # those that get a variable
        names = [*self.model.names, *self.columns]
        self.set_formula(self.model.written, script_names(names, plan.spec, [self.x, "y"]))
        self.is_scaled = self.model.scale != "none"
        self.is_mixed = self.model.scale == "whiten"
        if self.is_scaled:
            self.starts = {"scaled": literal(plan.start)}
            self.reported = []

    def data(self, file_name: str) -> str:
        scaling = None
        if self.is_mixed:
            about = _("Descent moves mixtures of the parameters, with effects of one size and unrelated.")
            scaling = lines(comment(about), f"mix = {literal(self.model.mix)}")
        elif self.is_scaled:
            about = _("Descent moves scaled parameters, so that each has about the same effect at the start.")
            scaling = lines(comment(about), f"scales = {literal(np.diag(self.model.mix))}")
        split = split_lines(self.examples, self.spec, self.x)
        return paragraphs(self.loading(file_name, self.features), split, scaling)

    def _set_parameters(self, vector: str, library: Library) -> str:
        """Write the line that sets the formula's parameters from the vector that descent moves."""
        if self.is_mixed:
            vector = library.matvec.format(library.tensor.format("mix"), vector)
        elif self.is_scaled:
            vector = f"{library.tensor.format('scales')} * {vector}"
        return self.unpack(vector, library)

    def _single_feature(self, x: str) -> dict[str, str]:
        return {} if self.x == "X" else dict.fromkeys(self.model.columns, x)

    def forward(self, x: str, z: str) -> str:
        parameters = self._set_parameters("scaled", self.library) if self.is_scaled else None
        if self.library == KERAS:
            parameters = self._set_parameters("self.values", KERAS)
        columns = [f"{self.variables[name]} = {x}[:, {index}]" for name, index in self.columns.items()]
        return lines(parameters, *columns, self.value_lines(z, self._single_feature(x)))

    def penalty(self) -> str:
        return f"l2 * ({' + '.join(f'{name}**2' for name in self.parameters)})"

    def gradient(self) -> str:
        steps, slopes = self.slopes(Name("#slopes"), self._single_feature(self.step_data[0]))
        for variable, slope in slopes.items():
            penalty = f" + 2 * l2 * {variable}" if self.spec.l2 else ""
            steps.append(f"d{variable} = np.sum({slope}){penalty}")
        if self.is_scaled:
            vector = f"np.array([{', '.join(f'd{name}' for name in self.parameters)}])"
            steps.append(f"dscaled = mix.T @ {vector}" if self.is_mixed else f"dscaled = scales * {vector}")
        return lines(self.row_slopes(), *steps)

    def keras_model(self) -> str:
        output = "hypothesis" if self.output.is_identity else "z"
        penalty = f"self.add_loss({self.penalty()})" if self.spec.l2 else None
        is_last = self.output.is_identity or self.loss_applies_output
        last = output if is_last else self.row_code(parse(self.output.hypothesis))
        return self.keras_layer(self.features, self.forward("X", output), penalty, f"return {last}[:, None]")

    def ending(self) -> str:
        scoring, printing_scores = self.scores()
        parameters = self.to_numpy()
        if self.is_scaled:
            vector = (
                "layer.get_weights()[0]" if self.library == KERAS else self.library.array.format("scaled")
            )
            parameters = lines(
                comment(_("Back to the data's own units.")), self._set_parameters(vector, NUMPY)
            )
        return paragraphs(scoring, lines(parameters, printing_scores, self.print_parameters()))
