"""The player's keys and the notebook's, in a real JupyterLab."""

import json
import os
import subprocess
import sys

import nbformat
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import WebDriverWait

COMMAND = Keys.COMMAND if sys.platform == "darwin" else Keys.CONTROL
OFFLINE = [
    "--LabApp.news_url=None",
    "--LabApp.extension_manager=readonly",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]


def until(browser, happened):
    return WebDriverWait(browser, 60, 0.05).until(lambda _browser: happened())


def find(browser, selector):
    return browser.find_elements("css selector", selector)


@pytest.fixture
def lab(chromium, watched, tmp_path):
    """The browser, on a trusted notebook whose second cell of three shows a player."""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(f"{n} * 7") for n in (1, 2, 3)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    notebook.cells[1].outputs = [
        nbformat.v4.new_output("display_data", {"text/html": watched[0]._repr_html_()})
    ]
    nbformat.write(notebook, tmp_path / "run.ipynb")
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    options = {"cwd": tmp_path, "env": os.environ | {name: str(tmp_path / name) for name in folders}}
    trust = "from nbformat.sign import TrustNotebookApp; TrustNotebookApp.launch_instance()"
    subprocess.run([sys.executable, "-c", trust, "run.ipynb"], check=True, **options)
    flags = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", *OFFLINE]
    with subprocess.Popen([sys.executable, "-m", "jupyterlab", *flags], **options) as server:
        try:
            (page,) = until(chromium, lambda: list(tmp_path.glob("JUPYTER_RUNTIME_DIR/jpserver-*.html")))
            about = json.loads(page.with_name(page.name.replace("-open.html", ".json")).read_text("utf-8"))
            chromium.set_window_size(1300, 1200)
            chromium.get(f"{about['url']}lab/tree/run.ipynb?token={about['token']}")
            until(
                chromium, lambda: find(chromium, ".gdviz button") and not find(chromium, "#jupyterlab-splash")
            )
            until(chromium, lambda: find(chromium, ".jp-Notebook-ExecutionIndicator[data-status=idle]"))
            yield chromium
        finally:
            chromium.get("about:blank")
            server.terminate()


def press(browser, key, holding=None):
    actions = ActionChains(browser)
    (
        actions.key_down(holding).send_keys(key).key_up(holding) if holding else actions.send_keys(key)
    ).perform()


def test_the_player_keeps_its_own_keys_and_leaves_the_others_to_the_notebook(lab, tmp_path):
    slider, box = find(lab, ".gdviz input")
    back, _play, _forward = find(lab, ".gdviz button")
    cells = find(lab, ".jp-Notebook .jp-Cell")
    path = tmp_path / "run.ipynb"

    def works(control, key, step):
        press(lab, key)
        assert (int(slider.get_property("value")), lab.switch_to.active_element) == (step, control)
        assert find(lab, ".jp-Cell.jp-mod-active") == [cells[1]] and find(lab, ".jp-mod-commandMode")

    slider.click()
    for key, step in [(Keys.HOME, 0), (Keys.RIGHT, 1), (Keys.UP, 2), (Keys.END, 12), (Keys.DOWN, 11)]:
        works(slider, key, step)
    back.click()
    works(back, Keys.ENTER, 9)
    works(back, Keys.SPACE, 8)

    box.click()
    press(lab, "1")  # the notebook would turn the cell into a heading
    works(box, Keys.ENTER, 1)

    for control in (slider, back, box):
        control.click()
        written = path.stat().st_mtime_ns
        press(lab, "s", COMMAND)
        until(lab, lambda written=written: path.stat().st_mtime_ns != written)
        control.click()
        press(lab, Keys.ESCAPE)
        until(lab, lambda: lab.switch_to.active_element == cells[1])

    # In a narrow notebook, the controls stay in view beside the last picture.
    lab.set_window_size(640, 700)
    is_on_top = """
        arguments[1].scrollIntoView({block: "end"});
        const place = arguments[0].getBoundingClientRect();
        return arguments[0].contains(document.elementFromPoint(place.right - 5, place.y + 20));
    """
    until(lab, lambda: lab.execute_script(is_on_top, box, find(lab, ".gdviz img")[-1]))
    lab.set_window_size(1300, 1200)

    back.click()
    press(lab, Keys.ENTER, Keys.SHIFT)
    until(lab, lambda: cells[1].text.endswith("14"))
    # JupyterLab puts cells on the page as it needs them, so `cells` may lack the third.
    (third,) = until(lab, lambda: find(lab, ".jp-Cell[data-windowed-list-index='2']"))
    assert find(lab, ".jp-Cell.jp-mod-active") == [third]
