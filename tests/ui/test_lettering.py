import numpy as np
import pytest
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter

from gdviz.ui.plot.lettering import Lettering


@pytest.mark.parametrize("crowded", [False, True])
def test_a_label_that_is_pushed_away_has_a_leader(qapp, crowded):
    image = QImage(300, 300, QImage.Format.Format_RGB32)
    image.fill("white")
    anchor = np.array([150.0, 150.0])
    with QPainter(image) as painter:
        letters = Lettering(painter, QRectF(0, 0, 300, 300), "white", outlined=False)
        if crowded:
            letters.avoid_points(anchor[None], 40)
        letters.label("best", anchor, "black", 11, [(0, -1)])
    assert (image.pixelColor(150, 147).lightness() < 128) == crowded
