"""Play, step, the timeline, the speed, and the current step in words."""

import math
import time
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtWidgets import QFrame, QMenu

from gdviz.core.i18n import _
from gdviz.explain.summary import readout
from gdviz.state.app_state import AppState
from gdviz.state.playback import SPEEDS
from gdviz.ui.bars import action_icon
from gdviz.ui.bars.lecture import LectureControls
from gdviz.ui.plot.lettering import text_width
from gdviz.ui.sliders import Slider
from gdviz.ui.widgets.basics import Shrinking, add_item, button, explain, menu_button, on_change, row, styled
from gdviz.ui.widgets.icons import icon
from gdviz.ui.workspace import Workspace

_EVEN_STEPS = 3  # about this many steps are evenly spaced on the timeline, before it turns logarithmic
_LONGEST_TICK = 0.25  # seconds; after a stall, Play goes on from where it was


def _along(step: int) -> float:
    """The timeline is logarithmic, as most of what happens in a run happens early."""
    return math.log1p(step / _EVEN_STEPS)


class Transport(QFrame):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._session = workspace.session
        self.play = button("", workspace.trigger("play"), "primary")
        self.play.setFixedWidth(max(92, round(text_width(_("Pause"), 13, bold=True)) + 52))
        self.timeline = Slider(_("Step"), workspace.theme, self._scrub)
        self.timeline.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the arrows step wherever the focus is
        self._speed = explain(menu_button(_("Speed"), self._fill_speeds, "flat"), _("Speed"))
        self.readout = Shrinking(
            "large" if workspace.session.state.presenting else "", Qt.AlignmentFlag.AlignRight
        )
        start, back, forward, end = (
            action_icon(workspace, name) for name in ("start", "back", "forward", "end")
        )
        for each in (start, back, forward, end):
            each.setIconSize(QSize(18, 18))
            each.setAutoRepeat(each in (back, forward))
        self._lecture = LectureControls(workspace)
        parts = (start, back, self.play, forward, end, 4, self.timeline, self._speed, self.readout)
        styled(self, "card").setLayout(
            row(*parts, self._lecture, gap=4, margins=(8, 4, 14, 4), grows=self.timeline)
        )
        self._last_tick = 0.0
        self._timer = QTimer(self, interval=16, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)

    def _fill_speeds(self, menu: QMenu) -> None:
        current = self._session.state.playback.speed
        for speed in SPEEDS:
            add_item(menu, f"{speed:g}×", partial(self._set_speed, speed), speed == current)

    def _set_speed(self, speed: float) -> None:
        self._session.change(playback=replace(self._session.state.playback, speed=speed))

    def _scrub(self, share: float) -> None:
        self._session.go_to(round(_EVEN_STEPS * math.expm1(share * _along(self._session.scene.last_step))))

    def _tick(self) -> None:
        now = time.perf_counter()
        elapsed = now - self._last_tick
        self._last_tick = now
        self._session.advance(min(elapsed, _LONGEST_TICK))

    def stop(self) -> None:
        self._timer.stop()

    @on_change
    def _show_playing(self, playing: bool, speed: float) -> None:
        self.play.setText(" " + (_("Pause") if playing else _("Play")))
        self.play.setIcon(icon("pause" if playing else "play", self._workspace.theme.on_accent))
        self._speed.setText(f"{speed:g}× ▾")
        self._last_tick = time.perf_counter()
        self._timer.start() if playing else self._timer.stop()

    def refresh(self, state: AppState) -> None:
        scene = state.scene
        last = scene.last_step
        self._show_playing(state.playback.playing, state.playback.speed)
        self.timeline.set_share(_along(scene.step) / _along(last) if last else 0)
        # The readout's width is fixed, so that the timeline holds still. A narrow window drops the weights.
        self._lecture.refresh(state)
        room = self.width() - (0 if self._lecture.isHidden() else self._lecture.sizeHint().width())
        widest = 580 if state.presenting else 450
        width = widest if room > widest + 480 else int(0.65 * widest)
        parts = readout(scene.run, scene.step, scene.told_last_step) if scene.has_run else []
        if self.readout.fontMetrics().horizontalAdvance("    ".join(parts)) > width:
            del parts[1:-1]
        self.readout.setFixedWidth(width)
        self.readout.set_text("    ".join(parts))
