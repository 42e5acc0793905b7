"""Fit: the data and the model, in whichever form the number of features allows."""

from gdviz.core.models import MODELS
from gdviz.state.scene import Scene
from gdviz.views.fit_boundary import BoundaryView
from gdviz.views.fit_curve import CurveView
from gdviz.views.fit_plane import FittedPlaneView
from gdviz.views.fit_predictions import PredictionsView, has_plane
from gdviz.views.view import Message, View


def choose(scene: Scene) -> View:
    data = scene.results.data
    assert data is not None
    if len(data.features) == 1 or (scene.display.feature is not None and scene.has_run):
        return CurveView()
    classifies = MODELS[scene.results.experiment.spec.model].classifies
    if classifies and len(data.features) == len(data.inputs) == 2 and (scene.has_run or not data.rows):
        return BoundaryView()
    if scene.has_run and scene.display.fit_plane and has_plane(scene):
        return FittedPlaneView()
    return PredictionsView() if scene.has_run else Message(scene.results.refusals[0])
