"""Random typed formulas, and their slopes by dual numbers, which share no code with gdviz."""

import numpy as np

SHAPES = [
    *("{} + {}", "{} - ({})", "({}) * ({})", "({}) / (1.5 + ({})^2)", "-({})", "({})/3", "2*({}) + pi/4"),
    *("({})^2", "({})^3", "(2 + sin({}))^-2", "(1 + ({})^2)^(1/3)", "(0.5 + abs({}))^1.5", "2^tanh({})"),
    *("(2 + cos({}))^sin({})", "exp(-({})^2)", "log(1 + ({})^2)", "sqrt(2 + ({})^2)", "tan(tanh({}))"),
    *(f"{name}({{}})" for name in ("abs", "sin", "cos", "atan", "tanh", "sigmoid", "relu", "softplus")),
    *("min({}, {})", "max({}, {})", "max(0.3, {})", "min({}, 1)", "sqrt(2)*({})"),
]


def random_text(random, names, depth, shape=None):
    """Bare names are common, so that at a whole-numbered point many arguments tie or sit on a corner."""
    if not depth:
        return random.choice(["{}", "{}", "{} - 1", "0.7*{}"]).format(random.choice(names))
    below = [random_text(random, names, random.integers(max(depth - 2, 0), depth)) for _part in range(2)]
    return (shape or random.choice(SHAPES)).format(*below)


class Dual:
    """A value, with its slopes along a first axis."""

    def __init__(self, value, slopes=0.0):
        self.value = value
        self.slopes = slopes

    def __add__(self, other):
        return Dual(self.value + dual(other).value, self.slopes + dual(other).slopes)

    def __mul__(self, other):
        other = dual(other)
        return Dual(self.value * other.value, self.slopes * other.value + self.value * other.slopes)

    def __pow__(self, other):
        if isinstance(other, Dual):
            return FUNCTIONS["exp"](other * FUNCTIONS["log"](self))
        return Dual(self.value**other, other * self.value ** (other - 1.0) * self.slopes)

    def __neg__(self):
        return self * -1

    def __sub__(self, other):
        return self + -other

    def __rsub__(self, other):
        return -self + other

    def __truediv__(self, other):
        return self * other**-1.0

    def __rpow__(self, other):
        return dual(other) ** self

    __radd__ = __add__
    __rmul__ = __mul__


def dual(value):
    return value if isinstance(value, Dual) else Dual(float(value))


def smooth(value, slope):
    return lambda a: Dual(value(dual(a).value), slope(dual(a).value) * dual(a).slopes)


def larger(a, b):
    """A tie goes to the first, as in TensorFlow."""
    is_first = dual(a).value >= dual(b).value
    return dual(a) * Dual(1.0 * is_first) + dual(b) * Dual(1.0 - is_first)


FUNCTIONS = {
    "exp": smooth(np.exp, np.exp),
    "log": smooth(np.log, np.reciprocal),
    "sqrt": smooth(np.sqrt, lambda a: 0.5 * a**-0.5),
    "abs": smooth(np.abs, np.sign),
    "sin": smooth(np.sin, np.cos),
    "cos": smooth(np.cos, lambda a: -np.sin(a)),
    "tan": smooth(np.tan, lambda a: 1 + np.tan(a) ** 2),
    "atan": smooth(np.arctan, lambda a: np.cos(np.arctan(a)) ** 2),
    "tanh": smooth(np.tanh, lambda a: np.cosh(a) ** -2),
    "sigmoid": smooth(lambda a: (1 + np.tanh(a / 2)) / 2, lambda a: np.cosh(a / 2) ** -2 / 4),
    "softplus": smooth(lambda a: np.logaddexp(0, a), lambda a: (1 + np.tanh(a / 2)) / 2),
    "relu": lambda a: larger(0, a),
    "max": larger,
    "min": lambda a, b: -larger(-a, -b),
}


def by_duals(text, point, **columns):
    """`point` has each parameter's value. The result has a last axis of rows."""
    axes = np.eye(len(point))[:, :, None]
    values = {name: Dual(np.array([point[name]]), axis) for name, axis in zip(point, axes, strict=True)}
    values |= {name: Dual(column) for name, column in columns.items()}
    return eval(text.replace("^", "**"), FUNCTIONS | values | {"pi": np.pi})
