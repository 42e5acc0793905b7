import numpy as np
from pytest import approx

import gdviz
from gdviz.views.marks import Dots, Label, Prompt
from tests.views.looking import Shown


def test_a_click_in_choose_adopts_a_value_and_keeps_the_curve(open_window):
    user = open_window("sample:curve,size=30")
    user.session.change_display(views=("fit", "choose"))
    curve = user.wait().scene.curve
    expected = gdviz.validation_curve(*gdviz.generate("curve", size=30), "degree")
    shown = Shown("choose", user.scene)
    assert shown.one(Dots, "held out").points == approx(np.c_[range(12), expected.validation])
    assert shown.one(Dots, "best").points[0] == expected.values.index(expected.best)
    assert [label.text for label in shown.all(Label, "best end")] == ["too simple", "learns the noise"]

    user.click_at("choose", expected.values.index(expected.best) + 0.3, 1)
    assert user.run.plan.spec.degree == expected.best and user.scene.curve is curve
    user.menu("degree", "penalty λ")
    user.click_at("choose", user.scene.curve.values.index(0.01), 0.5)
    assert (user.run.plan.spec.degree, user.run.plan.spec.l2) == (expected.best, 0.01)
    assert user.run.objective.scale == user.scene.curve.spec.scale == "standard"

    user.paste("x,y\n1,2\n2,3\n3,5\n")
    user.session.change_display(views=("fit", "choose"))
    assert "5 folds need" in Shown("choose", user.wait().scene).one(Prompt, "message").text
