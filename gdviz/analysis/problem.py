"""The landscape that a run descends: one cost over one design, in one set of coordinates."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from gdviz.analysis.design import EPS, Design, Rows, Whitening, design_for
from gdviz.analysis.objective import Objective
from gdviz.analysis.optimum import Solution, newton, solve
from gdviz.core.arrays import Floats
from gdviz.core.costs import COSTS, SQUARED, Cost
from gdviz.core.dataset import Dataset
from gdviz.core.models import MODELS, Model
from gdviz.core.ops import NUMPY
from gdviz.core.scaling import Scaling
from gdviz.core.spec import RunSpec
from gdviz.core.text import short

SKETCH_ROWS = 1_000


@dataclass(frozen=True)
class Task:
    """What is minimised, whatever the coordinates."""

    design: Design
    model: Model
    cost: Cost
    delta: float
    l2: float
    penalised: str  # the scaling whose weights the penalty measures

    @property
    def quadratic(self) -> bool:
        return self.model.convex and self.cost.loss is SQUARED

    @property
    def whitened_design(self) -> Design:
        """A penalty on the weights of plain powers keeps them apart, and is simplest in their terms."""
        return self.design if self.l2 and self.penalised != "whiten" else self.design.centred

    @cached_property
    def penalty(self) -> Floats:
        """The penalty is |this @ weights|², for the weights of the whitened design's terms."""
        return np.sqrt(self.l2) * self.whitened_design.scaling(self.penalised).unmix

    @cached_property
    def whitening(self) -> Whitening:
        if not self.l2:
            return self.whitened_design.whitening(None)
        # Whitening the data alone would stretch the penalty into a narrow valley of its own.
        rows = self.design.rows
        bend = (self.cost.loss.most_bend or 1.0) * self.cost.row_weight(rows) * rows
        return self.whitened_design.whitening(self.penalty * np.sqrt(2 / bend))

    @cached_property
    def solution(self) -> Solution:
        """The optimum, as a combination of the whitening's seen directions."""
        whitened = Problem(self, self.whitening.scaling)
        return solve(whitened.objective.along(self.whitening.seen))


@dataclass(frozen=True, eq=False)
class Problem:
    task: Task
    scaling: Scaling

    @property
    def design(self) -> Design:
        return self.task.whitened_design if self.scaling.kind == "whiten" else self.task.design

    @cached_property
    def objective(self) -> Objective:
        """The cost over all training rows, through their few stand-ins where it is quadratic."""
        if not self.task.quadratic:
            return self.row_by_row
        return self._over(*self.design.reduced(self.scaling, self.design.triangle), self.design.rows)

    @cached_property
    def row_by_row(self) -> Objective:
        return self.over(self.design.train)

    @cached_property
    def sketch(self) -> Objective:
        """The objective, or an estimate of it that is quick enough to draw."""
        return self.objective.sample(SKETCH_ROWS)

    @cached_property
    def test_objective(self) -> Objective | None:
        """The cost on the test rows, without the penalty."""
        test, triangle = self.design.test, self.design.test_triangle
        if test is None or triangle is None:
            return None
        if self.task.quadratic:
            objective = self._over(*self.design.reduced(self.scaling, triangle), len(test.y))
        else:
            objective = self.over(test)
        return replace(objective, penalty=objective.penalty[:0])

    def over(self, rows: Rows) -> Objective:
        return self._over(self.scaling.apply(rows.x), rows.y, len(rows.y))

    def _over(self, x: Floats, y: Floats, rows: int) -> Objective:
        task = self.task
        return Objective(
            x, y, task.cost.row_weight(rows), task.model.link, task.cost.loss, task.delta, self.penalty
        )

    @cached_property
    def penalty(self) -> Floats:
        terms = len(self.design.terms)
        matrix = np.zeros((terms if self.task.l2 else 0, self.design.size))
        if self.task.l2:
            own = self.task.penalised == self.scaling.kind
            mix = self.task.whitened_design.powers.from_plain[:terms, :terms] @ self.scaling.mix
            matrix[:, :terms] = np.sqrt(self.task.l2) * np.eye(terms) if own else self.task.penalty @ mix
        return matrix

    def predict(self, x: Floats, parameters: Floats) -> Floats:
        """H for rows of the dataset's features. Scaled coordinates keep more digits than the data's."""
        with np.errstate(over="ignore", invalid="ignore"):
            return self.task.model.predict(self.scaling.apply(self.design.expand(x)) @ parameters)

    @cached_property
    def negligible_cost(self) -> float:
        """A cost below this is a perfect fit: only rounding, or the last digits of descent, remain."""
        if self.task.model.classifies:
            return 0.0
        y, cost = self.design.train.y, self.task.cost
        error = max(2e-7 * self.target_spread, self.rounding)
        return len(y) * cost.row_weight(len(y)) * float(cost.loss.value(NUMPY, error, 0.0, self.task.delta))

    def to_show(self, parameters: Floats) -> Floats:
        """In the data's units, with what is only rounding as zero."""
        values = self.scaling.to_data(parameters)
        effects = np.abs(values) * self.task.design.largest
        return np.where(effects < 1e-14 * self.target_spread, 0.0, values)

    def swing(self, parameters: Floats) -> float:
        """The standard deviation of XW over the training rows."""
        weights = self.scaling.to_terms(parameters)[: len(self.design.terms)]
        return float(np.linalg.norm(self.design.triangle[:, :-2] @ weights) / np.sqrt(self.design.rows))

    def shift(self, change: Floats) -> Floats:
        """How far each change of the parameters moves XW + b, as a root mean square over the rows."""
        return np.linalg.norm(change @ self._stand_ins.T, axis=-1) / np.sqrt(self.design.rows)

    @cached_property
    def _stand_ins(self) -> Floats:
        return self.design.reduced(self.scaling, self.design.triangle)[0]

    @cached_property
    def target_spread(self) -> float:
        """How much XW + b has to vary to follow the target."""
        if not self.task.model.convex or self.task.model.classifies:
            return 1.0
        y = self.design.train.y
        return (float(y.std()) if np.ptp(y) else abs(float(y[0]))) or 1.0

    @cached_property
    def rounding(self) -> float:
        """An error in a prediction that float64 cannot avoid."""
        return 8 * EPS * float(np.abs(self.design.train.y).max())

    def cost_text(self, cost: float, digits: int = 4) -> str:
        return "0" if cost <= self.negligible_cost else short(cost, digits)

    # Curvature

    @cached_property
    def _bowl(self) -> tuple[Floats, Floats]:
        """Curvatures, the steepest first, and their directions, where each row's loss bends most."""
        x = self._stand_ins
        bend = (self.task.cost.loss.most_bend or 1.0) * self.task.cost.row_weight(self.design.rows)
        stacked = np.vstack([np.sqrt(bend) * x, np.sqrt(2) * self.penalty])
        _left, lengths, axes = np.linalg.svd(stacked, full_matrices=False)
        count = max(1, self.task.whitening.seen.shape[1])
        return np.maximum(lengths[:count] ** 2, 1e-300), axes[:count]

    @property
    def curvatures(self) -> Floats:
        return self._bowl[0]

    @property
    def axes(self) -> Floats:
        return self._bowl[1]

    @property
    def condition(self) -> float:
        """The steepest curvature over the flattest, leaving out directions that change nothing."""
        return min(float(self.curvatures[0]) / float(self.curvatures[-1]), 1e300)

    @cached_property
    def final_curvature(self) -> float:
        """The flattest curvature at the optimum, which sets the pace of the last steps."""
        if self.task.quadratic or not self.task.whitening.seen.size:
            return float(self.curvatures[-1])
        bends, axes = np.linalg.eigh(self.task.solution.hessian)
        radii = self._from_whitened(
            (axes / np.sqrt(np.maximum(bends, 1e-100))).T @ self.task.whitening.seen.T
        )
        radii -= radii @ self.idle @ self.idle.T
        return max(float(np.linalg.norm(radii, 2)) ** -2, 1e-300)

    @cached_property
    def steepest_at_optimum(self) -> float:
        return float(np.linalg.eigvalsh(self.objective.hessian(self.optimum))[-1])

    # The optimum

    def _from_whitened(self, parameters: Floats) -> Floats:
        whitened = self.task.whitening.scaling
        return (
            parameters if whitened is self.scaling else self.scaling.from_data(whitened.to_data(parameters))
        )

    @cached_property
    def idle(self) -> Floats:
        """Columns: directions in which the parameters can move without changing any prediction."""
        unseen = self.task.whitening.unseen
        return np.linalg.qr(self._from_whitened(unseen.T).T)[0] if unseen.size else unseen

    @cached_property
    def optimum(self) -> Floats:
        """The smallest of the best parameters."""
        best = self._from_whitened(self.task.whitening.seen @ self.task.solution.parameters)
        return best - self.idle @ (self.idle.T @ best)

    def optimum_near(self, parameters: Floats) -> Floats:
        """Where many parameters fit equally well, the ones nearest to these."""
        best = self.optimum + self.idle @ (self.idle.T @ (parameters - self.optimum))
        if self.task.quadratic or not self.task.solution.hessian.size:
            return best
        if self.task.model.convex:
            # A robust cost can have a flat bottom. With corners, the cost alone tells if this is on it.
            if self.task.cost.loss.most_bend is None:
                here, lowest = self.objective.cost(np.array([parameters, best]))
                if here <= lowest * (1 + 1e-13):
                    return parameters
            bends, axes = np.linalg.eigh(self.task.solution.hessian)
            flat = self.task.whitening.seen @ axes[:, bends <= 1e-9 * bends[-1]]
            if not flat.size or not self.task.solution.attained:
                return best
            basis = np.linalg.qr(self._from_whitened(flat.T).T)[0]
            nearer = best + basis @ (basis.T @ (parameters - best))
        else:
            nearer = self.valley_floor(parameters)
        costs = self.objective.cost(np.array([nearer, best, np.zeros_like(best)]))
        return nearer if costs[0] <= costs[1] * (1 + 1e-9) + 1e-14 * costs[2] else best

    def valley_floor(self, parameters: Floats) -> Floats:
        """The bottom of the valley that these parameters are in."""
        inside = self.axes @ parameters
        return parameters + (newton(self.objective.along(self.axes.T), inside) - inside) @ self.axes

    @cached_property
    def units(self) -> Floats:
        """The data's scale for each parameter: the size at which it would explain the whole target."""
        design = self.design
        y = design.triangle[:, -1] / np.sqrt(design.rows)
        size = float(np.linalg.norm(y)) or 1.0
        spread = self.target_spread
        if not self.task.model.convex or self.task.model.classifies:
            size = 1.0
        deviation = np.where(design.constant, np.abs(design.mean), design.deviation)
        return np.append(spread / np.where(deviation > 0, deviation, 1), [size] * design.size)[: design.size]


_task = lru_cache(maxsize=8)(Task)


@lru_cache(maxsize=12)
def _problem(task: Task, scale: str) -> Problem:
    if scale != "whiten":
        return Problem(task, task.design.scaling(scale))
    asked_for = task.penalised == "whiten"
    return Problem(task, task.whitened_design.scaling(scale) if asked_for else task.whitening.scaling)


def problem_for(data: Dataset, spec: RunSpec, scale: str) -> Problem:
    """Scaling that gdviz chose leaves the penalty in the data's units, so it never moves the optimum."""
    penalised = spec.scale if spec.l2 and spec.scale != "auto" else "none"
    task = _task(design_for(data, spec), MODELS[spec.model], COSTS[spec.cost], spec.delta, spec.l2, penalised)
    return _problem(task, scale)
