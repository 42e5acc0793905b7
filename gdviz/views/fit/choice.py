"""Fit: the data and the model, in whichever form the number of features allows."""

from gdviz.core.i18n import _
from gdviz.state.scene import Scene
from gdviz.views.classes.styles import class_values, classes_of
from gdviz.views.fit.curve import CurveView
from gdviz.views.fit.pictures import PicturesView
from gdviz.views.fit.plane import FittedPlaneView
from gdviz.views.fit.points import data_of, has_two_features
from gdviz.views.fit.predictions import PredictionsView, ProbabilitiesView
from gdviz.views.fit.regions import BoundaryView, ClassCurvesView
from gdviz.views.fit.unit import lit_view
from gdviz.views.view import Message, View


def choose(scene: Scene) -> View:
    if lit := lit_view(scene):
        return lit
    if scene.has_run and scene.offer.picture:
        return PicturesView()
    has_classes = class_values(scene) is not None
    if len(data_of(scene).features) == 1 or (scene.display.feature is not None and scene.has_run):
        return ClassCurvesView() if has_classes and _has_a_curve_a_class(scene) else CurveView()
    if has_classes and has_two_features(scene):
        return BoundaryView()
    if not scene.has_run:
        return Message(_("No run. The bar below says why."))
    if has_classes:
        return BoundaryView() if scene.display.regions else ProbabilitiesView()
    return FittedPlaneView() if scene.display.fit_plane and has_two_features(scene) else PredictionsView()


def _has_a_curve_a_class(scene: Scene) -> bool:
    """Tell whether each class has a curve: under softmax, or from the moment that a third is chosen."""
    if scene.results.experiment.spec.output.most_classes > 2:
        return True
    return scene.has_run and len(classes_of(scene).labels) > 2
