"""An export as it is asked for without a window. `gdviz export` and `run.export` both come through here."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gdviz.core.catalog.views import VIEWS
from gdviz.core.display import Look
from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _, language, set_language
from gdviz.core.settings.options import COUNT, SWITCH, Option, Values, one_of
from gdviz.files.atomic import write_whole
from gdviz.state.available_views import suited_views
from gdviz.state.captions import Statement, captions_of
from gdviz.state.playback import resting_step
from gdviz.state.scene import Results
from gdviz.training.choosing import VARY
from gdviz.ui.export.figure import Figure, parse_size
from gdviz.ui.export.framing import Framing, check_step
from gdviz.ui.export.headless import can_draw_hangul, font_warning, scene_of, start_qt
from gdviz.ui.export.player import player_html, printed_png
from gdviz.ui.export.writers import MOVING, check_format, encode_figure, usual_size
from gdviz.ui.theme import THEMES
from gdviz.views.history.own_loop import noted_curves

_SWITCHES = ("heat_map", "ternary", "hide_answers", "equal_axes")
_STEPS = ("step", "from_step", "to_step")
_TEXTS = ("title", "xlim", "ylim", "xlabel", "ylabel")
OPTIONS = ("view", "size", "theme", "vary", *_STEPS, *_SWITCHES, *_TEXTS)


def _text(value: Any, between: str = ",") -> str:
    """Return an option as text. Python gives a pair where the command line gives text."""
    return between.join(map(str, value)) if isinstance(value, tuple | list) else str(value)


@dataclass(frozen=True)
class Order:
    path: Path
    view: str
    size: tuple[int, int]
    theme: str
    step: int | None
    framing: Framing
    switched_on: dict[str, Any]  # fields of `Display`
    warnings: list[str] = field(default_factory=list)  # what drawing found that the user must be told

    @classmethod
    def read(cls, path: Path, options: dict[str, Any]) -> "Order":
        """Read the options, and refuse what can be refused before any work is done."""
        given = {name: value for name, value in options.items() if value is not None}
        for name in given:
            if name not in OPTIONS:
                message = _("export has no option “{name}”. It has: {names}.")
                raise InputError(message.format(name=name, names=", ".join([*OPTIONS, "rename"])))
        steps = {name: _read(name, COUNT, given[name]) for name in _STEPS if name in given}
        switches: dict[str, Any] = {
            name: True for name in _SWITCHES if _read(name, SWITCH, given.get(name, False))
        }
        if "vary" in given:
            switches["varied"] = _read("vary", VARY.values, given["vary"])
        step = steps.pop("step", None)
        size = parse_size(_text(given.get("size", usual_size(path.suffix.lower())), "x"))
        check_format(path, size)
        if steps and path.suffix.lower() not in MOVING:
            raise InputError(
                _("--from-step and --to-step are for a .gif, an .mp4 or an .html. For a picture, use --step.")
            )
        texts: dict[str, Any] = {name: _text(given.get(name, "")) for name in _TEXTS}
        framing = Framing(equal_axes=switches.pop("equal_axes", False), **steps, **texts)
        view = _read(
            "view",
            one_of({"all": ""} | {name: info.title for name, info in VIEWS.items()}),
            given.get("view", "all"),
        )
        theme = _read("theme", one_of(dict.fromkeys(THEMES, "")), given.get("theme", "light"))
        return cls(path, view, size, theme, step, framing, switches)

    def write(self, results: Results, look: Look, progress: Progress, saved_step: int | None = None) -> None:
        write_whole(self.path, self.encoded(results, look, progress, saved_step))

    def encoded(
        self,
        results: Results,
        look: Look,
        progress: Progress,
        saved_step: int | None = None,
        captions: tuple[Statement, ...] = (),
    ) -> bytes:
        if self.path.suffix.lower() == ".html":
            captions = captions or captions_of(results)  # before the language may give way to English
        with self._figure(results, look, progress, saved_step, captions) as figure:
            return encode_figure(self.path, figure, progress)

    def fragment(self, results: Results, look: Look) -> dict[str, str]:
        """Return the player for a notebook, without its captions, and a PNG of its last step."""
        with self._figure(results, look, lambda _share: None, None, ()) as figure:
            return {"text/html": player_html(figure, lambda _share: None), "image/png": printed_png(figure)}

    @contextmanager
    def _figure(
        self,
        results: Results,
        look: Look,
        progress: Progress,
        saved_step: int | None,
        captions: tuple[Statement, ...],
    ) -> Iterator[Figure]:
        display = replace(look.display, **self.switched_on)
        names = suited_views(display, results) if self.view == "all" else (self.view,)
        if results.history:
            noted = tuple(noted_curves(results.history))
            _read("view", one_of(dict.fromkeys(("all", *noted), "")), self.view)
            names = noted if self.view == "all" else names
        start_qt()
        scene = scene_of(results, display, names, progress)
        check_step(self.step or 0, scene.last_step)
        step = next(
            choice for choice in (self.step, saved_step, resting_step(results, display)) if choice is not None
        )
        self.warnings[:] = filter(None, [font_warning(results, self.framing)])
        figure = Figure(
            scene,
            names,
            self.size,
            THEMES[self.theme],
            zooms=look.zooms,
            framing=self.framing,
            captions=captions,
            warnings=tuple(Statement(text, "warn") for text in self.warnings),
        )
        spoken = language()
        if spoken == "ko" and not can_draw_hangul():
            set_language("en")
        try:
            yield figure.at(step)
        finally:
            set_language(spoken)


def _read(name: str, values: Values, given: Any) -> Any:
    return Option("--" + name.replace("_", "-"), "", values).read(given)
