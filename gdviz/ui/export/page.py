"""The player's HTML. Most styles are inline, since an untrusted notebook drops style sheets. No Qt here."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from typing import Any

from gdviz.core.i18n import language
from gdviz.state.captions import Statement
from gdviz.ui.theme import LIGHT, Theme
from gdviz.views.marks import DASHES

USUAL_SIZE = (640, 432)  # of one view, in the picture's own pixels
_RESOURCES = files("gdviz.resources")
_ROW = "display:flex;flex-wrap:wrap;"


@dataclass(frozen=True)
class Tile:
    """One view. Pictures are data URLs."""

    title: str
    note: str
    still: str  # the whole picture, for where scripts do not run
    size: tuple[int, int]  # in the page's pixels


def _caption(caption: Statement, theme: Theme) -> str:
    fill, border = theme.tones[caption.tone]
    heading = f"<b>{escape(caption.heading)}:</b> " if caption.heading else ""
    style = f"margin:0 0 8px;padding:8px 12px;border-radius:6px;background:{fill};border:1px solid {border}"
    code_style = f"margin:2px 0;padding:4px 8px;white-space:pre-wrap;color:inherit;background:{theme.card}"
    fixes = "".join(
        f'<div style="margin-top:6px">{escape(sentence)}</div><pre style="{code_style}">{escape(code)}</pre>'
        for sentence, code in caption.fixes
    )
    return f'<div class="gdviz-caption" style="{style}">{heading}{escape(caption.text)}{fixes}</div>'


def _tile(tile: Tile, theme: Theme, share: str) -> str:
    width, height = tile.size
    # Without a fixed height, a note that wraps at some steps would move the plots.
    line = "height:22px;overflow:hidden;white-space:nowrap;text-overflow:ellipsis"
    return (
        f'<div style="flex:1 1 max({share},300px);min-width:0;max-width:{round(1.3 * width)}px">'
        f'<div style="{line}"><b>{escape(tile.title)}</b> '
        f'<span class="gdviz-note" style="font-size:12px;color:{theme.muted}">'
        f"{escape(tile.note)}</span></div>"
        f'<img alt="{escape(tile.title)}" width="{width}" height="{height}" src="{tile.still}" '
        'style="display:block;width:100%;height:auto;margin:0"></div>'
    )


def _legend(names: Sequence[str], theme: Theme) -> str:
    entries = []
    for number, name in enumerate(names):
        dashes = " ".join(str(2 * length) for length in DASHES[number] or ()) or "none"
        pen = f'stroke="{theme.runs[number]}" stroke-width="2" stroke-dasharray="{dashes}"'
        sample = f'<svg width="30" height="10"><path d="M0 5h24" {pen}/></svg>'
        entries.append(f'<span style="color:{theme.runs[number]}">{sample}{escape(name)} </span>')
    return f'<div style="{_ROW}gap:0 18px">{"".join(entries)}</div>' if len(names) > 1 else ""


def _box(content: str, theme: Theme, width: int, key: str = "") -> str:
    """Wrap the player in a box. Its two classes keep MathJax away from a dollar sign in a column's name."""
    style = (
        f"box-sizing:border-box;max-width:{width}px;padding:8px;font:14px/1.45 system-ui,sans-serif;"
        f"text-align:left;word-break:keep-all;overflow-wrap:anywhere;"
        f"color:{theme.ink};background:{theme.card}"
    )
    classes = f"gdviz gdviz-{key} tex2jax_ignore mathjax_ignore"
    if theme.card == LIGHT.card:
        classes += " gdviz-light"
    sheet = f'<style media="screen">{(_RESOURCES / "player.css").read_text("utf-8")}</style>'
    return f'{sheet}<div class="{classes}" lang="{language()}" style="{style}">{content}</div>'


def words_html(captions: Sequence[Statement]) -> str:
    """Return the words that stand above a notebook's player, or in its place."""
    return _box("".join(_caption(caption, LIGHT) for caption in captions), LIGHT, 948)


def player(
    *,
    title: str,
    tiles: Sequence[Tile],
    names: Sequence[str],
    description: str,
    numbers: str,
    remark: str,
    captions: Sequence[Statement],
    film: Mapping[str, Any],
    theme: Theme,
) -> str:
    """Return the player's HTML. `film` is what player.js reads."""
    share = "40%" if len(tiles) > 1 else "100%"
    content = "".join(
        [
            f'<div style="font-size:18px;font-weight:bold">{escape(title)}</div>' if title else "",
            *(_caption(caption, theme) for caption in captions),
            f'<div class="gdviz-run" style="padding:4px 0;color:{theme.muted}">{escape(description)}</div>',
            f'<div class="gdviz-bar" style="position:sticky;top:0;z-index:1;background:{theme.card}">',
            '<div class="gdviz-controls"></div>',
            '<div class="gdviz-numbers" style="padding:4px 0;white-space:pre-wrap;'
            f'font-variant-numeric:tabular-nums">{escape(numbers)}</div></div>',
            _legend(names, theme),
            f'<div style="{_ROW}gap:4px 12px">{"".join(_tile(tile, theme, share) for tile in tiles)}</div>',
            f'<div style="margin-top:4px;font-size:12px;color:{theme.muted}">{escape(remark)}</div>',
        ]
    )
    data = json.dumps(film).replace("<", "\\u003c")  # or a name could end the script
    key = hashlib.sha256((content + data).encode()).hexdigest()[:16]
    script = (_RESOURCES / "player.js").read_text("utf-8")
    width = round(1.15 * tiles[0].size[0] * min(len(tiles), 2)) + 28
    return _box(content, theme, width, key) + f'<script>{{\n{script}start("{key}", {data});\n}}</script>'


def document(body: str, title: str, theme: Theme) -> str:
    return (
        f'<!DOCTYPE html>\n<html lang="{language()}"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width,initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>{escape(title or "gdviz")}</title>'
        "<style>.gdviz{margin:auto}</style></head>"
        f'<body class="gdviz-page" style="margin:0;background:{theme.card}">{body}</body></html>\n'
    )
