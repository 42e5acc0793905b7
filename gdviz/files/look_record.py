"""A look as plain data. Entries and their checks follow from the fields, so a new field is saved too."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from gdviz.core.catalog.views import VIEWS
from gdviz.core.display import BLOCKS, PANELS, Display, Look, Range, Zoom
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.settings.fields import OPTIONS
from gdviz.core.settings.options import Values, one_of
from gdviz.files.records import at, names_among, read, read_entries, read_fields

_MOST_VIEWS = 4  # the window has room for two by two
_NARROWEST = 1e-12  # of a range, relative to its ends; a narrower one has too few floats to draw
_TINY = 1e-200  # stands in for ends that are smaller still


def look_record(look: Look) -> dict[str, Any]:
    return asdict(Look(replace(look.display, question=None), look.zooms, look.enlarged))


def look_from(record: Any) -> Look:
    """Read a saved look. Whatever is left out takes its default."""
    with at("look"):
        zooms = partial(read_entries, dict.fromkeys(VIEWS, _zoom))
        return Look(**read_fields(Look, record, display=_display, zooms=zooms, enlarged=_one_or_none(VIEWS)))


def display_changes(record: Any, **kinds: Any) -> dict[str, Any]:
    """Read the fields of a `Display` that a saved look or a lesson gives."""
    return read_fields(Display, record, views=_views, panel=_one_or_none(PANELS), **kinds)


def _display(record: Any) -> Display:
    return replace(Display(**display_changes(record, controls=_controls)), question=None)


def _controls(value: Any) -> tuple[str, ...] | None:
    return None if value is None else names_among((*OPTIONS, *BLOCKS), value)


def _one_or_none(names: Mapping[str, Any]) -> Values:
    return one_of(dict.fromkeys(("", *names), ""))


def _views(value: Any) -> tuple[str, ...]:
    views = names_among(VIEWS, value)
    if not 1 <= len(views) <= _MOST_VIEWS:
        raise InputError(_("Name one to four views."))
    return views


def _zoom(record: Any) -> Zoom:
    return Zoom(**read_fields(Zoom, record, x=_range, y=_range))


def _range(record: Any) -> Range:
    span: Range = read(Range, record)
    if not span.high - span.low > _NARROWEST * max(abs(span.low), abs(span.high), _TINY):
        raise InputError(_("A range must go from a lower number to a higher one."))
    return span
