"""Loading TensorFlow: quietly, on the CPU, and with XLA where it works."""

import ctypes
import importlib.util
import logging
import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _

# XLA makes one native function of a loop only if its body touches fewer bytes than this, the whole table
# included. Past its default of 1 KB each operation is dispatched alone, which is up to ten times slower.
_WHOLE_LOOP_FLAG = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=20000000000"
_VECTOR_FLAG = "--xla_cpu_prefer_vector_width=512"  # where the processor has them
NO_XLA = N_(
    "TensorFlow's compiler, XLA, is not available here. The numbers are the same, "
    "but long runs take far longer."
)
_loaded_in: int | None = None  # the process's number


def _configure() -> None:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # its notice ignores the log level
    flags = os.environ.get("XLA_FLAGS", "")
    if "xla_backend_extra_options" not in flags:
        os.environ["XLA_FLAGS"] = f"{_WHOLE_LOOP_FLAG} {_VECTOR_FLAG} {flags}".strip()


@cache
def tensorflow() -> Any:
    _configure()
    try:
        import tensorflow
    except Exception as error:  # a wrong version of any of its libraries may raise anything
        raise ImportError(f"TensorFlow: {type(error).__name__}: {error}") from error

    global _loaded_in
    _loaded_in = os.getpid()
    return tensorflow


def check_not_forked() -> None:
    """TensorFlow's threads do not survive a fork, and a child that waits for them hangs."""
    if _loaded_in not in (None, os.getpid()):
        raise InputError(
            _(
                "This process was forked after TensorFlow had started, and TensorFlow cannot run in it. "
                'Start worker processes with multiprocessing.get_context("spawn").'
            )
        )


def preload_libraries() -> None:
    """Open TensorFlow's large libraries with the GIL released. `import` holds it, and freezes a window."""
    package = importlib.util.find_spec("tensorflow")
    if sys.platform != "linux" or package is None or package.origin is None:
        return
    _configure()
    dlopen = ctypes.CDLL(None).dlopen
    for name in ("libtensorflow_framework.so.2", "libtensorflow_cc.so.2"):
        dlopen(os.fsencode(Path(package.origin).with_name(name)), os.RTLD_LAZY)


def release_memory() -> None:
    """Compiling frees as much again as it keeps, and glibc would hold on to that."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@cache
def has_xla() -> bool:
    """Without XLA, or with GDVIZ_NO_XLA set, the same graphs run uncompiled. That is said once."""
    if not os.environ.get("GDVIZ_NO_XLA") and _compiles():
        return True
    logging.getLogger("gdviz").warning("gdviz: %s", _(NO_XLA))
    return False


def _compiles() -> bool:
    tf = tensorflow()
    # Version 2.20 announces its first compilation, whatever the log level.
    quietly = _without_standard_error() if tf.__version__.startswith("2.20.") else nullcontext()
    try:
        with quietly, tf.device("/CPU:0"):
            tf.function(lambda x: x + 1, jit_compile=True, autograph=False)(tf.constant(1.0))
    except tf.errors.OpError:
        return False
    return True


@contextmanager
def _without_standard_error() -> Iterator[None]:
    with Path(os.devnull).open("wb") as nowhere, os.fdopen(os.dup(2), "wb") as kept:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept.fileno(), 2)
