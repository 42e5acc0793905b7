"""Which of the loops that fit a log may be named."""

from dataclasses import dataclass

from gdviz.core.models import MODELS
from gdviz.loops.matching import Match
from gdviz.loops.readings import BATCH

_GROSS = 8  # times the true step


@dataclass(frozen=True)
class Diagnosis:
    match: Match | None  # the one loop that explains the log
    rivals: list[Match]  # others that fit too; without a match, those that cannot be told apart


def decided(right: Match | None, mistakes: list[Match]) -> Diagnosis:
    # A loop whose scatter covers every log is no rival to one that foresees this log.
    fits = [right, *mistakes] if right else mistakes
    telling = [match for match in fits if match.is_telling]
    if not telling:
        return Diagnosis(None, [right] if right else [])
    # The order of the updates changes a step by little, so few logs can rule it out. Nor can one that matches
    # a right loop digit for digit rule out a mistake in a bias that it never shows and that hardly matters.
    slight = ["sequential-update"]
    harmless = [match for match in telling if match.suspect.cause in (None, "half-gradient")]
    if harmless and not harmless[0].shuffled:
        # Softmax as the courses have it is one without a bias.
        setting = harmless[0].setting
        if "bias" not in setting.assumed or MODELS[setting.plan.spec.model].per_class:
            slight.append("bias-not-updated")
    grave = [match for match in telling if match.suspect.cause not in slight] or telling
    if (
        len({match.suspect.cause for match in grave}) > 1
        or sum(m.suspect.cause == "wrong-gradient" for m in grave) > 1
    ):
        return Diagnosis(None, grave)
    match = grave[0]
    if match.plan.spec.is_layered and match.suspect.cause is not None and not match.beats_the_right_loop:
        return Diagnosis(None, grave)
    if match.shuffled and match.suspect.cause in ("sequential-update", "wrong-gradient"):
        return Diagnosis(None, grave)
    # Single shuffled batches' costs scatter so widely that only a gross mistake can be told from the others.
    factor = match.suspect.gains[0] * float(match.plan.batch_size or 1) ** match.suspect.rows_power
    is_noisy = match.shuffled and (match.reading.places == BATCH).all()
    if is_noisy and match.suspect.cause is not None and 0 < factor < _GROSS:
        return Diagnosis(None, grave)
    return Diagnosis(match, [other for other in telling if other.suspect.cause != match.suspect.cause])
