"""The command line: each command is a function `run_NAME`, which declares its flags and does its work."""

import argparse
import errno
import io
import os
import re
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.limits import OUT_OF_MEMORY
from gdviz.core.opening import library_failure
from gdviz.engine.runtime import claim_process

COMMANDS = {
    "fit": N_("Run gradient descent and print the steps, the model and the verdict."),
    "choose": N_("Try values of the degree, the penalty or the hidden units on held-out rows."),
    "table": N_("Say how a file is read."),
    "export": N_("Write a picture, a video or a player of a run."),
    "code": N_("Print a script that repeats a run."),
    "check": N_("Compare what your own loop printed with the right run."),
    "lessons": N_("List the lessons, or start or check one of your own."),
    "assign": N_("Write a lesson's handout, which holds no answers."),
    "mark": N_("Mark the hand-ins of a class."),
}
_MODULES = {"fit": "fit", "choose": "choose", "table": "table"}  # the rest are in `commands`
_MODULES |= dict.fromkeys(("lessons", "assign", "mark"), "teaching")
# argparse's own words, which Python ships in English only.
_ARGPARSE_WORDS = (
    N_("usage: "),
    N_("options"),
    N_("positional arguments"),
    N_("show this help message and exit"),
    N_("unrecognized arguments: %s"),
    N_("the following arguments are required: %s"),
    N_("argument %(argument_name)s: %(message)s"),
    N_("invalid choice: %(value)r (choose from %(choices)s)"),
    N_("expected one argument"),
)
setattr(argparse, "_", lambda text: _(text) if text in _ARGPARSE_WORDS else text)  # noqa: B010


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(_("{problem}. See “{command} --help”.").format(problem=message, command=self.prog))


def _parser_for(command: str) -> ArgumentParser:
    if command in COMMANDS:
        return _Parser(prog=f"gdviz {command}", description=_(COMMANDS[command]), allow_abbrev=False)
    listed = "\n".join(f"  gdviz {name:8} {_(summary)}" for name, summary in COMMANDS.items())
    description = _("Open the window. These commands need no display:") + "\n\n" + listed
    return _Parser(
        prog="gdviz", description=description, formatter_class=RawDescriptionHelpFormatter, allow_abbrev=False
    )


def _with_negative_values(words: Sequence[str]) -> list[str]:
    """argparse takes the value in `--start -0.4,0` for a flag, unless it is joined on."""
    joined: list[str] = []
    for word in words:
        flag = joined[-1] if joined else ""
        negative = r"-[^-]" if flag == "--hypothesis" else r"-[\d.,]"
        if re.fullmatch(r"--[\w-]+", flag) and re.match(negative, word):
            joined[-1] += "=" + word
        else:
            joined.append(word)
    return joined


def main(arguments: Sequence[str] | None = None) -> int:
    claim_process()
    words = list(sys.argv[1:] if arguments is None else arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows gives a file or a pipe a code page that lacks W₁
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        name = words.pop(0) if words and words[0] in COMMANDS else "window"
        # Importing it only now lets Ctrl-C and a broken library be reported like any other failure.
        module = import_module(f"gdviz.cli.{_MODULES.get(name, 'commands')}")
        status: int = getattr(module, f"run_{name}")(_parser_for(name), _with_negative_values(words))
        if sys.stdout is not None:
            sys.stdout.flush()
        return status
    except InputError as error:
        return _fail(error)
    except ImportError as error:
        return _fail(library_failure(error))
    except MemoryError:
        return _fail(_(OUT_OF_MEMORY))
    except KeyboardInterrupt:
        return _fail(_("Cancelled."), status=130)
    except OSError as error:
        closed_pipe = errno.EINVAL if os.name == "nt" else errno.EPIPE
        if error.errno in (errno.EPIPE, closed_pipe) and error.filename is None:  # as under `| head`
            _discard_output()
            return 0
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        _discard_output()
        return _fail(_("The disk is full, so the output is cut short. Make room and try again."))


def _fail(reason: object, status: int = 2) -> int:
    print("gdviz:", reason, file=sys.stderr)
    return status


def _discard_output() -> None:
    """Drop what is still buffered, or Python would try to write it again on leaving."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
