"""Pictures without a window, even on a computer that has no Hangul font, as Colab has none."""

import os
import re
import sys
from collections.abc import Sequence

from PySide6.QtGui import QFontDatabase

from gdviz.core.display import Display
from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _, language
from gdviz.state.available_views import wanted_sweeps
from gdviz.state.scene import SWEEPS, Results, Scene
from gdviz.ui.application import Application
from gdviz.ui.export.framing import Framing


def start_qt() -> None:
    """Start the application that fonts and ticks need. It needs no display, and gets no icon in the Dock."""
    if Application.instance() is None:
        if sys.platform != "win32":  # where the offscreen platform finds no fonts
            os.environ["QT_QPA_PLATFORM"] = "offscreen"
        Application()


def scene_of(results: Results, display: Display, names: Sequence[str], progress: Progress) -> Scene:
    """Return the scene at the last step, with the sweeps that these views need."""
    sweeps = {}
    for name in wanted_sweeps(tuple(names), results, display):
        try:
            *_earlier, sweeps[name] = SWEEPS[name].compute(results.repeatable, display, progress)
        except InputError as refusal:
            if len(names) == 1:
                raise
            sweeps[name] = refusal  # it takes that view's place, as in the window
    return Scene(results, results.last_step(display), display, **sweeps)


_HANGUL = re.compile("[\u1100-\u11ff\u3130-\u318f\uac00-\ud7a3]")


def can_draw_hangul() -> bool:
    return bool(QFontDatabase.families(QFontDatabase.WritingSystem.Korean))


def font_warning(results: Results, framing: Framing) -> str:
    """Return a warning, which is empty unless the pictures would hold Hangul that cannot be drawn."""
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
