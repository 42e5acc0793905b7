"""The lines under the graph: the chain rule or the latest move, a check, and the row's part in the step."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from gdviz.core.i18n import _
from gdviz.explain.graph import Computation
from gdviz.explain.graph.chain import Chain, chains, last_links, links
from gdviz.explain.graph.computation import RowComputation
from gdviz.explain.graph.nodes import Move
from gdviz.views.graph.passes import Passes
from gdviz.views.graph.text import brief, cut, factor, multiplied_out, number
from gdviz.views.marks import Colour

_CANCELLED = 1e-9  # of one row's gradient; a step's that is smaller still has reached the bottom


@dataclass(frozen=True)
class Sentence:
    name: str
    forms: list[str]  # the first that fits is shown
    colour: Colour = "muted"


def derivative(of: str, by: str) -> str:
    is_compound = any(sign in by for sign in "+−·/^²³⁴⁵⁶⁷⁸⁹") and not by.endswith("⁾")
    return f"∂{of}/∂({by})" if is_compound else f"∂{of}/∂{cut(by)}"


@dataclass(frozen=True, eq=False)
class Captions:
    computation: Computation
    passes: Passes
    is_watched: bool  # the steps are a learner's own, which may not follow from the rows
    is_live: bool  # on the screen, where an answer can be typed

    @cached_property
    def _followed(self) -> str:
        return self.passes.graph.node_of(self.computation.parameter).name

    def _derivative(self, name: str) -> str:
        return derivative(self.passes.graph.loss.name, name)

    def sentences(self) -> list[Sentence]:
        sentences = list(self._working())
        if isinstance(self.computation, RowComputation):
            sentences.append(self._step(self.computation))
        return sentences

    def _working(self) -> tuple[Sentence, Sentence]:
        passes = self.passes
        answered = passes.display.graph_asked
        verdict = passes.verdicts.get(answered)
        if verdict == "right":
            forms = self._chain() if answered == self._followed else self._link(answered)
            texts = [_("Right: {working}").format(working=form) for form in forms]
            right = Sentence("verdict", texts, "best")
            return right, self._nudge() if answered == self._followed else self._next()
        if verdict and answered == passes.asked:
            return self._next(), self._refusal(answered, verdict)
        move = passes.latest
        is_chosen = answered in passes.open
        is_reached = self._followed in passes.gradients
        is_last = move is None or self._followed in move.names or move == passes.graph.moves[-1]
        if is_reached and is_last and not is_chosen:
            return Sentence("chain", self._chain(), "danger"), self._nudge()
        if move is not None and not is_chosen:
            return self._move(move), self._next()
        if passes.asked:
            advice = [_("Type it in the field below, or click another “?”."), _("Type it below.")]
            return self._next(), Sentence("advice", advice if self.is_live else [""])
        return Sentence("move", [_("The inputs and parameters are given.")], "ink"), self._next()

    def _equations(self, name: str, forms: Iterable[Chain]) -> list[str]:
        total = float(self.passes.graph.gradients[name][0])
        sides = [side for chain in forms for side in multiplied_out(chain, total)]
        return [f"{self._derivative(name)} = {side}" for side in (*sides, brief(total))]

    def _chain(self) -> list[str]:
        return self._equations(self._followed, chains(self.passes.graph, self._followed))

    def _link(self, name: str) -> list[str]:
        graph = self.passes.graph
        return self._equations(name, last_links(graph, name) if graph.users[name] else ())

    def _move(self, move: Move) -> Sentence:
        """Work out a move. Of a layer, take the node on the followed paths, or else the first."""
        graph = self.passes.graph
        lit = graph.downstream([self._followed])
        node = graph.nodes[min(move.names, key=lambda name: (graph.nodes[name].size > 1, name not in lit))]
        if node.size > 1:
            message = _("{count} gradients at once.") if move.backward else _("{count} values at once.")
            return Sentence("move", [message.format(count=node.size)], "ink")
        if move.backward:
            return Sentence("move", self._link(node.name), "danger")
        result = f"{node.name} = {brief(node.values[0])}"
        # A negative argument needs only one pair of brackets.
        working = re.sub(r"\((\([^()]*\))\)", r"\1", node.rule.format(*map(factor, node.operands)))
        forms = [f"{node.name} = {working} = {brief(node.values[0])}"] if working else []
        return Sentence("move", [*forms, result], "ink")

    def _next(self) -> Sentence:
        passes = self.passes
        if passes.asked:
            question = _("What is {gradient}?").format(gradient=self._derivative(passes.asked))
            where = _("{name} is the tinted node.").format(name=cut(passes.asked))
            slopes = self._slopes(passes.asked)
            parts = ((question, where, slopes), (question, slopes), (question,))
            forms = [" ".join(each).strip() for each in parts]
            return Sentence("question", forms, "ink")
        if not passes.has_turned:
            if passes.forward():
                return Sentence("advice", [_("Forward computes the next value.")])
            return Sentence("advice", [_("Backward starts the gradients.")])
        forms = [
            _("A gradient is the next node's gradient × that node's slope, added over the paths."),
            _("The next node's gradient × its slope."),
        ]
        return Sentence("advice", forms)

    def _slopes(self, name: str) -> str:
        """Give the slopes that a student needs and could not work out from the picture."""
        graph = self.passes.graph
        if all(graph.nodes[user].is_plain for user in graph.users[name]):
            return ""
        slopes = ", ".join(brief(slope) for _gradient, slope in links(graph, name))
        return _("The slope into the next node: {slopes}.").format(slopes=slopes)

    def _refusal(self, name: str, verdict: str) -> Sentence:
        answer = number(dict(self.passes.display.graph_answers)[name], 6)
        refusal = _("Not {answer}.").format(answer=answer)
        advice = _("Multiply the next node's gradient by that node's slope.")
        if verdict == "sign":
            advice = _("The size is right; check the sign.")
        elif len(self.passes.graph.users[name]) > 1:
            advice = _("It has several paths: add gradient × slope over them all.")
        return Sentence("verdict", [f"{refusal} {advice}", refusal], "danger")

    def _nudge(self) -> Sentence:
        graph = self.passes.graph
        nudge = self.computation.nudged(float(graph.gradients[self._followed][0]))
        words = {
            "name": cut(self._followed),
            "size": number(nudge.size),
            "loss": {"cost": _("the cost"), "loss": _("the loss")}.get(graph.loss.name, graph.loss.name),
            "change": number(abs(nudge.change)),
        }
        if not math.isfinite(nudge.change):
            text = _("Raise {name} by {size}, and {loss} cannot be computed.")
        elif nudge.change:
            rises = _("Raise {name} by {size}, and {loss} rises by {change}.")
            text = rises if nudge.change > 0 else _("Raise {name} by {size}, and {loss} falls by {change}.")
        else:
            text = _("Raise {name} by {size}, and {loss} shows no change.")
        forms = [text.format(**words)]
        if nudge.change and math.isfinite(nudge.change):
            ratio = number(nudge.change / nudge.size)
            forms.insert(0, f"{forms[0]} {_('That is a slope of {ratio}.').format(ratio=ratio)}")
            if not nudge.agrees:
                forms.insert(0, f"{forms[1]} {_('A bend or rounding makes it differ.')}")
        return Sentence("nudge", forms)

    def _rows(self, computation: RowComputation) -> Iterator[str]:
        """Say how the step combines the rows' gradients, in a long and a short form."""
        count = len(computation.batch)
        weight = computation.row_weight
        how = _("{factor} × the sum over {count} rows")
        if count == 1 and math.isclose(weight, 1):
            how = _("this row") if computation.row in computation.batch else _("another row")
        elif math.isclose(weight * count, 1) and computation.objective.problem.cost.averaged:
            how = _("the mean over {count} rows")
        elif math.isclose(weight, 1):
            how = _("the sum over {count} rows")
        how = how.format(factor=number(weight), count=f"{count:,}")
        penalty = _(" + penalty") if computation.penalty_slope else ""
        if 1 < count < computation.run.objective.rows:
            is_in = computation.row in computation.batch
            batch = _("{rows} (the batch)") if is_in else _("{rows} (a batch without it)")
            yield batch.format(rows=how) + penalty
        yield how + penalty

    def _step(self, computation: RowComputation) -> Sentence:
        """Say what part the row has in the step."""
        if computation.is_whole_cost:
            return Sentence("step", [_("With one training row, its loss is the whole cost.")])
        opening = _("One row's loss.")
        if self.is_watched:
            warning = _("Your loop may compute its gradient otherwise.")
            return Sentence("step", [f"{opening} {warning}", opening])
        total = float(computation.run.trace.gradient[computation.step, computation.parameter])
        pull = computation.penalty_slope
        if abs(total) < _CANCELLED * abs(self.passes.graph.gradients[self._followed][0]):
            total = 0.0
        results = [f" = {brief(total)}"]
        if pull:
            results.insert(0, f" = {brief(total - pull)} + {factor(pull)} = {brief(total)}")
        # Until TensorFlow has loaded, step 0 has the gradient of all rows in place of its batch's.
        is_known = computation.run.finished or computation.run.steps > 0
        if not is_known or self._followed not in self.passes.gradients:
            results = []
        gradient = derivative("cost", self._followed)
        forms = []
        for rows in self._rows(computation):
            equations = [f"{gradient} = {rows}{result}" for result in results or [""]]
            forms += [_("The step uses {gradient}").format(gradient=each) for each in equations] + equations
        forms.append(_("The step uses {rows}.").format(rows=rows))
        return Sentence("step", [*(f"{opening} {form}" for form in forms), opening])
