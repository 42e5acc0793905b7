"""Drawing for a Python program, in a process of its own that reads one job and answers once.

A process has one Qt application, on one platform, for good. Made in a notebook's kernel, it would take the
place of the user's own, hide matplotlib's windows, and clash with PyQt. So the caller never imports Qt.
"""

import copyreg
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from gdviz.api.qt import check_qt
from gdviz.core.display import Look
from gdviz.core.errors import InputError
from gdviz.core.i18n import _, language, set_language
from gdviz.core.opening import library_failure
from gdviz.state.captions import Statement
from gdviz.state.scene import Results
from gdviz.training.copying import taken_apart
from gdviz.training.run import Run

Answer = Callable[[Any], None]

_LAST_WORDS = 1_500  # letters from the end of what a failed process wrote, which hold its error


class _Pickler(pickle.Pickler):
    dispatch_table = copyreg.dispatch_table | {Run: taken_apart}


def in_render_process(job: Callable[..., None], *arguments: Any) -> Any:
    """Return the answer of one of the jobs below. A window answers once it is open, and lives on."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path)))}
    with tempfile.TemporaryFile() as complaints:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "gdviz.api.render_process"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,
            env=environment,
            # Interrupting a later cell must not close the window. Windows has consoles in place of sessions.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        assert child.stdin and child.stdout
        try:
            with child.stdout:
                with suppress(OSError), child.stdin:  # if it has died: EPIPE, or on Windows EINVAL
                    _Pickler(child.stdin).dump((language(), job, arguments))
                # Do not wait for the pipe's end: on Windows, the launcher of a venv holds it open.
                value = pickle.load(child.stdout)
        except (EOFError, pickle.UnpicklingError):  # it ended before or in the middle of its answer
            status = child.wait()
            complaints.seek(0)
            reason = _why_it_ended(status, complaints.read().decode(errors="replace").strip()[-_LAST_WORDS:])
            raise RuntimeError(
                _("gdviz could not draw. The reason: {reason}").format(reason=reason)
            ) from None
        except BaseException:
            child.kill()
            raise
        finally:
            threading.Thread(target=child.wait, daemon=True).start()
    if isinstance(value, InputError):
        raise value
    return value


def _why_it_ended(status: int, last_words: str) -> str:
    """Python leaves with status 1 after a traceback. A kill or a crash gives it no chance to say why."""
    if status == 1 and last_words:
        return last_words
    message = _(
        "The drawing process was killed or crashed (exit status {status}), perhaps for lack of memory. "
        "Try again, with a smaller size if it happens twice."
    )
    return f"{message.format(status=status)}\n{last_words}".strip()


# In the render process


def draw_player(answer: Answer, results: Results) -> None:
    answer(_order(Path("player.html"), {}).fragment(results, Look()))


def draw_file(
    answer: Answer, results: Results, captions: tuple[Statement, ...], path: Path, options: dict[str, Any]
) -> None:
    """The answer is the file's content and the warnings."""
    order = _order(path, options)
    answer((order.encoded(results, Look(), lambda _share: None, captions=captions), order.warnings))


def _order(path: Path, options: dict[str, Any]) -> Any:
    check_qt(needs_display=False)
    from gdviz.ui.export.order import Order

    return Order.read(path, options)


def open_window(answer: Answer, results: Results) -> None:
    check_qt(needs_display=True)
    from gdviz.ui.app import run_window

    run_window(results, lambda: answer(None))


def _serve() -> None:
    # The answer has the pipe to itself, whatever a library prints.
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def answer(value: Any) -> None:
        with pipe:
            pickle.dump(value, pipe)

    spoken, job, arguments = pickle.load(sys.stdin.buffer)
    set_language(spoken)
    try:
        job(answer, *arguments)
    except InputError as error:
        answer(InputError(str(error)))
    except ImportError as error:
        answer(InputError(library_failure(error)))


if __name__ == "__main__":
    _serve()
