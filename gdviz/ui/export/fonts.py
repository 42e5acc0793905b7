"""Pictures on a computer that has no Hangul font, as Colab has none."""

import re

from PySide6.QtGui import QFontDatabase

from gdviz.core.i18n import _, language
from gdviz.state.scene import Results
from gdviz.ui.export.framing import Framing

_HANGUL = re.compile("[\u1100-\u11ff\u3130-\u318f\uac00-\ud7a3]")


def can_draw_hangul() -> bool:
    return bool(QFontDatabase.families(QFontDatabase.WritingSystem.Korean))


def font_warning(results: Results, framing: Framing) -> str:
    """Empty, unless the pictures would hold Hangul that cannot be drawn."""
    fields = (*results.data.inputs, results.data.target) if results.data else ()
    texts = [framing.title, framing.xlabel, framing.ylabel]
    texts += [text for field in fields for text in (field.name, *field.levels)]
    has_hangul = _HANGUL.search("".join(texts))
    if not (has_hangul or language() == "ko") or can_draw_hangul():
        return ""
    if has_hangul:
        problem = _("This computer has no Hangul font, so Korean names show as empty boxes in the pictures.")
    else:
        problem = _("This computer has no Hangul font, so the pictures are labelled in English.")
    remedy = _("Install one and draw again. In Colab, run: {command}")
    return f"{problem} {remedy.format(command='!apt-get install -y fonts-nanum')}"
