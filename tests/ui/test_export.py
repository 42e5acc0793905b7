import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import av
import numpy as np
import pytest
from PIL import Image, ImageFilter
from PySide6.QtGui import QColor, QImage

from gdviz.core.catalog.views import VIEWS
from gdviz.core.data.dataset import Selection
from gdviz.core.data.frame import DataFrame
from gdviz.core.display import Display
from gdviz.core.errors import Cancelled
from gdviz.state.scene import Results
from gdviz.ui.export import writers
from gdviz.ui.export.figure import Figure
from gdviz.ui.export.headless import scene_of
from gdviz.ui.export.player import pixels_of
from gdviz.ui.export.writers import write_figure
from tests.support import experiment_of, run_of

NAME = "공부 <b>&amp;"
RENDERERS = {
    ".svg": "rsvg-convert {path} -o {stem}.png",
    ".pdf": "pdftoppm -r 96 -png -singlefile {path} {stem}",
}


@pytest.fixture
def figure(qapp):
    frame = DataFrame.of({NAME: [1, 2, 3, 4], "y": [3, 5.5, 6.5, 9]})
    experiment = replace(experiment_of(steps=12), frame=frame, selection=Selection((NAME,), "y"))
    scene = scene_of(
        Results(experiment, experiment.data, (run_of(experiment),)),
        Display(),
        [name for name in VIEWS if name != "choose"],  # which needs five rows
        lambda _share: None,
    )
    return Figure(scene, Display().views, (960, 540)).at(3)


def blurred(picture):
    return np.asarray(picture.convert("RGB").filter(ImageFilter.GaussianBlur(2.5)), float)


def drawn(figure, folder):
    write_figure(folder / "drawn.png", figure)
    with Image.open(folder / "drawn.png") as picture:
        return blurred(picture)


@pytest.mark.parametrize("suffix", RENDERERS)
@pytest.mark.parametrize("names", [("fit", "cost", "loss", "map"), ("surface", "sweep", "weights", "basins")])
def test_a_drawing_looks_the_same_in_a_renderer_that_is_not_qt(suffix, names, figure, tmp_path):
    command = RENDERERS[suffix].format(path="out" + suffix, stem="other").split()
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    figure = replace(figure, names=names)
    write_figure(tmp_path / ("out" + suffix), figure)
    subprocess.run(command, cwd=tmp_path, check=True)
    with Image.open(tmp_path / "other.png") as picture:
        difference = np.abs(blurred(picture) - drawn(figure, tmp_path))
    assert difference.mean() < 1 and difference.max() < 50


def test_svg_and_pdf_are_true_vectors(figure, tmp_path):
    for suffix in RENDERERS:
        write_figure(tmp_path / ("out" + suffix), figure)
    tags = {element.tag.partition("}")[2] for element in ElementTree.parse(tmp_path / "out.svg").iter()}
    assert "path" in tags and not tags & {"image", "b", "script"}
    assert b"/Subtype /Image" not in (tmp_path / "out.pdf").read_bytes()


def test_a_larger_picture_is_the_same_picture_magnified(figure, tmp_path):
    write_figure(tmp_path / "large.png", replace(figure, size=(2880, 1620)))
    with Image.open(tmp_path / "large.png") as picture:
        assert np.abs(blurred(picture.reduce(3)) - drawn(figure, tmp_path)).mean() < 1


@pytest.mark.parametrize("suffix", [".gif", ".mp4"])
def test_a_video_runs_from_the_start_to_the_end(suffix, figure, tmp_path):
    figure = replace(figure, names=("fit",), size=(480, 270))
    write_figure(
        tmp_path / ("out" + suffix), replace(figure, size=(481, 271)) if suffix == ".mp4" else figure
    )
    with av.open(tmp_path / ("out" + suffix)) as video:
        frames = [blurred(frame.to_image()) for frame in video.decode(video=0)]
    ends = [drawn(figure.at(step), tmp_path) for step in (0, 12)]
    assert len(frames) >= 12
    for frame, same, other in ((frames[0], *ends), (frames[-1], *ends[::-1])):
        assert (np.abs(frame - same) > 30).sum() == 0 < (np.abs(frame - other) > 30).sum()


@pytest.mark.parametrize("colour", [(214, 39, 40), (0, 200, 60), (31, 119, 180), (255, 255, 255), (0, 0, 0)])
def test_an_mp4_names_its_colours_and_holds_them_as_named(colour, figure, tmp_path, monkeypatch):
    picture = QImage(200, 120, QImage.Format.Format_RGB32)
    picture.fill(QColor(*colour))
    monkeypatch.setattr(writers, "_frames", lambda *_arguments: [(picture, 2)])
    write_figure(tmp_path / "out.mp4", replace(figure, size=(200, 120)))
    with av.open(tmp_path / "out.mp4") as video:
        frame = next(video.decode(video=0))
        codec = video.streams.video[0].codec_context
        # In the numbers of H.273: BT.709's matrix and primaries, and sRGB's curve. The range is limited.
        assert (codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range) == (1, 1, 13, 1)
    red, green, blue = np.array(colour) / 255
    luma = 0.2126 * red + 0.7152 * green + 0.0722 * blue
    expected = [16 + 219 * luma, 128 + 224 * (blue - luma) / 1.8556, 128 + 224 * (red - luma) / 1.5748]
    assert [bytes(plane)[0] for plane in frame.planes] == pytest.approx(expected, abs=1.5)


@pytest.mark.parametrize("suffix", [".gif", ".mp4"])
def test_a_cancelled_video_leaves_the_earlier_file(suffix, figure, tmp_path):
    def cancel(share):
        if share > 0.2:
            raise Cancelled

    path = tmp_path / ("out" + suffix)
    path.write_text("earlier")
    with pytest.raises(Cancelled):
        write_figure(path, replace(figure, size=(200, 120)), cancel)
    assert path.read_text("utf-8") == "earlier" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("size", [(960, 540), (701, 933)])
@pytest.mark.parametrize("hide_answers", [False, True])
@pytest.mark.parametrize("names", [("fit", "cost", "loss", "map"), ("surface", "sweep", "weights", "basins")])
def test_a_frame_on_kept_backdrops_is_the_picture_of_its_step(names, hide_answers, size, figure):
    scene = replace(figure.scene, display=replace(figure.scene.display, hide_answers=hide_answers))
    figure = replace(figure, scene=scene, names=names, size=size)
    video = figure.for_video()
    for step in (0, 1, 5, 11, 12):
        frame, picture = (pixels_of(each.at(step).image()).view(np.uint8) for each in (video, figure))
        assert (np.abs(frame.astype(int) - picture) > 8).mean() < 1e-4
