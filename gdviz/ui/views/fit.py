"""Fit: the data and the model, in whichever form the number of features allows."""

from gdviz.core.models import MODELS
from gdviz.state.scene import Scene
from gdviz.ui.plot.view import Message, View
from gdviz.ui.views.fit_boundary import BoundaryView
from gdviz.ui.views.fit_curve import CurveView
from gdviz.ui.views.fit_predictions import PredictionsView

_CURVE, _BOUNDARY, _PREDICTIONS = CurveView(), BoundaryView(), PredictionsView()


def choose(scene: Scene) -> View:
    data = scene.results.data
    assert data is not None
    if len(data.features) == 1 or (scene.display.feature is not None and scene.has_run):
        return _CURVE
    classifies = MODELS[scene.results.experiment.spec.model].classifies
    if classifies and len(data.features) == len(data.inputs) == 2 and (scene.has_run or not data.rows):
        return _BOUNDARY
    return _PREDICTIONS if scene.has_run else Message(scene.results.refusals[0])
