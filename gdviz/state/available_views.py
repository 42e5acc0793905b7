"""Which views and panels an experiment has, from what it offers and what each view needs."""

from dataclasses import replace

from gdviz.core.catalog.views import VIEWS, first_views
from gdviz.core.data.pixels import Size
from gdviz.core.display import PANELS, Display, offer_of
from gdviz.core.i18n import _
from gdviz.core.settings.spec import RunSpec
from gdviz.state.scene import SWEEPS, Results

_PANELS_OF_DATA = ("data", "check")


def view_title(name: str, spec: RunSpec) -> str:
    return VIEWS[name].title_for(offer_of(spec))


def offered_views(spec: RunSpec) -> dict[str, str]:
    """Return the title of each view that the menus list, by its name."""
    offer = offer_of(spec)
    return {name: info.title_for(offer) for name, info in VIEWS.items() if info.is_offered(offer)}


def offered_panels(spec: RunSpec) -> list[str]:
    has_data = offer_of(spec).has_data
    return [name for name in PANELS if has_data or name not in _PANELS_OF_DATA]


def chosen_views(display: Display, spec: RunSpec, picture: Size | None = None) -> tuple[str, ...]:
    """Return the user's views, with others in place of those that these settings do not offer."""
    offer = offer_of(spec, picture)
    first = first_views(*offer.setups)
    if display.views == Display.views and not (display.network_declined and offer.has_data):
        return first
    chosen: list[str] = []
    for name in display.views:
        info = VIEWS[name]
        if info.is_offered(offer) or (info.keeps_card and offer.has_data):
            chosen.append(name)
            continue
        spares = (info.stand_in, *first) if info.stand_in and offer.has_data else first
        chosen += [spare for spare in spares if spare not in (*display.views, *chosen)][:1]
    return tuple(chosen)


def suited_views(display: Display, results: Results) -> tuple[str, ...]:
    """Return the chosen views, with its stand-in for each one whose needs the run turns out not to meet."""
    offer = results.offer
    views = list(chosen_views(display, results.experiment.spec, results.picture))
    for index, name in enumerate(views):
        stand_in = VIEWS[name].stand_in
        is_wanted = stand_in and stand_in not in views and VIEWS[name].refusal(offer)
        if is_wanted and not VIEWS[stand_in].refusal(offer):
            views[index] = stand_in
    return tuple(views)


def why_withheld(name: str, results: Results, display: Display) -> str:
    """Return the message that takes the place of a view that would give the answers away, or else ""."""
    question = display.open_question
    if question and name not in suited_views(replace(display, views=question.views), results):
        return _(question.refusal)
    if display.hide_answers and VIEWS[name].shows_ending:
        return _("This view shows how runs end. Show the answers (F7) to see it.")
    return ""


def wanted_sweeps(views: tuple[str, ...], results: Results, display: Display) -> dict[str, object]:
    """Return what each sweep that these views need depends on, by the sweep's name."""
    run = results.runs[0]
    if run is None:
        return {}
    offer = results.offer
    drawn = [
        view for view in views if not (VIEWS[view].refusal(offer) or why_withheld(view, results, display))
    ]
    names = [VIEWS[view].sweep for view in drawn if VIEWS[view].sweep]
    return {name: SWEEPS[name].key(run, display) for name in names}
