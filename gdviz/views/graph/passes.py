"""How far the forward and backward passes are revealed, what is asked, and the changes that move on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gdviz.core.display import Display
from gdviz.explain.graph.chain import judged
from gdviz.explain.graph.nodes import Graph, Move

Changes = dict[str, Any]  # to `Display`
AFRESH: Changes = {"graph_asked": "", "graph_answers": ()}


@dataclass(frozen=True, eq=False)
class Passes:
    graph: Graph
    display: Display

    @cached_property
    def _forward_moves(self) -> int:
        """The forward pass has this many moves."""
        return len([move for move in self.graph.moves if not move.backward])

    @property
    def _revealed(self) -> int:
        """This many moves are revealed. Hidden answers leave only the loss's own gradient at first."""
        moves = len(self.graph.moves)
        if self.display.graph_moves is None:
            return self._forward_moves + 1 if self.display.hide_answers else moves
        return min(max(self.display.graph_moves, 0), moves)

    @property
    def latest(self) -> Move | None:
        """This is the last move that was revealed, while the user is stepping."""
        is_stepping = self.display.graph_moves is not None and self._revealed > 0
        return self.graph.moves[self._revealed - 1] if is_stepping else None

    @property
    def has_turned(self) -> bool:
        """The backward pass has begun."""
        return self._revealed > self._forward_moves

    @cached_property
    def values(self) -> set[str]:
        """These nodes have their value shown."""
        later = {
            name for move in self.graph.moves[self._revealed : self._forward_moves] for name in move.names
        }
        return set(self.graph.nodes) - later

    @cached_property
    def verdicts(self) -> dict[str, str]:
        """Each answer is judged by the gradients as they are now."""
        answers = dict(self.display.graph_answers) if self.display.hide_answers and self.has_turned else {}
        return {name: judged(self.graph, name, answers[name]) for name in self._askable if name in answers}

    @cached_property
    def gradients(self) -> set[str]:
        """These nodes have their gradient shown."""
        stepped = {
            name for move in self.graph.moves[self._forward_moves : self._revealed] for name in move.names
        }
        shown = stepped | {name for name, verdict in self.verdicts.items() if verdict == "right"}
        if self.display.hide_answers:
            # What runs through a folded layer cannot be worked out by hand, so it is given in its turn.
            for name in self.graph.gradients:
                users = self.graph.users[name]
                if users and name not in self._askable and shown.issuperset(users):
                    shown.add(name)
        return shown

    @cached_property
    def _askable(self) -> list[str]:
        graph = self.graph
        names = (name for move in graph.moves[self._forward_moves + 1 :] for name in move.names)
        return [
            name for name in names if all(graph.nodes[each].size == 1 for each in (name, *graph.users[name]))
        ]

    @cached_property
    def open(self) -> list[str]:
        """A student may fill in these gradients. They are in the order of back-propagation."""
        is_asking = self.display.hide_answers and self.display.graph_quiz and self.has_turned
        return [name for name in self._askable if name not in self.gradients] if is_asking else []

    @property
    def asked(self) -> str | None:
        chosen = self.display.graph_asked
        return chosen if chosen in self.open else next(iter(self.open), None)

    def forward(self) -> Changes | None:
        """Reveal the next value. Once gradients are shown, start again from the inputs."""
        if self._revealed == self._forward_moves:
            return None
        return AFRESH | {"graph_moves": 0 if self.has_turned else self._revealed + 1}

    def backward(self) -> Changes | None:
        """Reveal the next gradient that is not shown. Once all are, start again from the loss."""
        if self.display.open_question and self.has_turned:
            return None
        later = enumerate(self.graph.moves[self._revealed :], self._revealed + 1)
        made = next((count for count, move in later if not self.gradients.issuperset(move.names)), None)
        if made is None or not self.has_turned:
            return AFRESH | {"graph_moves": self._forward_moves + 1}
        return {"graph_moves": made, "graph_asked": ""}

    def answered(self, answer: float) -> Changes:
        others = tuple(each for each in self.display.graph_answers if each[0] != self.asked)
        return {"graph_asked": self.asked, "graph_answers": (*others, (self.asked, answer))}
