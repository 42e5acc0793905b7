"""Loading TensorFlow: quietly, on the CPU, and with XLA where it works.

In someone else's process, such as a notebook's kernel, TensorFlow keeps its settings for their own models.
"""

import ctypes
import gc
import importlib.util
import logging
import os
import platform
import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

from gdviz.core.errors import InputError
from gdviz.core.guest import interrupts_deferred, random_state_kept
from gdviz.core.i18n import N_, _

# XLA makes one native function of a loop only if its body touches fewer bytes than this, the whole table
# included. Past its default of 1 KB each operation is dispatched alone, which is up to ten times slower.
# Vectors of 512 bits are used where the processor has them.
_FLAGS = (
    "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold={} --xla_cpu_prefer_vector_width={}"
)
_FAST_FLAGS = _FLAGS.format(20_000_000_000, 512)
_DEFAULT_FLAGS = _FLAGS.format(1_024, 256)
# What TensorFlow says of the machine as it starts: its log lines, and the lines that continue them.
_NOTICE = re.compile(
    rb"[IWE]\d{4} [\d:.]+ |[\d-]+ [\d:.]+: [IWE] |WARNING: All log messages before absl"
    rb"|To enable the following instructions|=== Source Location Trace|external/xla/|\s*$"
)
NO_XLA = N_(
    "TensorFlow's compiler, XLA, is not available here. The numbers are the same, "
    "but long runs take far longer."
)
_loaded_in: int | None = None  # the process's number
_owns_process = False
_borrowing = threading.RLock()  # held while the environment or standard error is borrowed


def claim_process() -> None:
    """Set TensorFlow up for gdviz alone. Only the command, the window and the drawing process may do so."""
    global _owns_process
    if _owns_process:
        return
    _owns_process = True
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # its notice ignores the log level
    os.environ["XLA_FLAGS"] = f"{_FAST_FLAGS} {os.environ.get('XLA_FLAGS', '')}"


@contextmanager
def uncollected() -> Iterator[None]:
    """Keep the garbage collector off TensorFlow's half a million objects, which stay to the end.

    Walking them takes a third of a short command's time, and would freeze the window.
    """
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.freeze()
            gc.enable()


@cache
def tensorflow() -> Any:
    global _loaded_in
    was_cut_short = "tensorflow" not in sys.modules and any(
        name.startswith("tensorflow.") for name in list(sys.modules)
    )
    # Ctrl+C ends gdviz's own process, so there it need not wait. One of TensorFlow's imports draws a number.
    with uncollected() if _owns_process else interrupts_deferred(), random_state_kept(), _without_notices():
        try:
            import tensorflow
        except Exception as error:  # a wrong version of any of its libraries may raise anything
            reason = f"TensorFlow: {type(error).__name__}: {error}"
            if was_cut_short:
                advice = _(
                    "An earlier import of TensorFlow did not finish, and it cannot be loaded again in this "
                    "process. Restart Python, or the notebook's kernel."
                )
                reason = f"{advice} ({reason})"
            raise ImportError(reason) from error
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
    dlopen = ctypes.CDLL(None).dlopen
    for name in ("libtensorflow_framework.so.2", "libtensorflow_cc.so.2"):
        dlopen(os.fsencode(Path(package.origin).with_name(name)), os.RTLD_LAZY)


def release_memory() -> None:
    """Compiling frees as much again as it keeps, and glibc would hold on to that."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def session_for(graph: Any, threads: int = 1) -> Any:
    """Return a session on the CPU, which runs the graph on the thread that calls it.

    Handing a product of matrices to other threads takes longer than it saves. 0 `threads` is one a core.
    """
    # On Windows, reading a name from `tf.compat.v1` prints a warning that it is deprecated.
    from tensorflow.core.protobuf.config_pb2 import ConfigProto
    from tensorflow.python.client.session import Session

    config = ConfigProto(device_count={"GPU": 0}, inter_op_parallelism_threads=-1)
    config.intra_op_parallelism_threads = threads
    config.graph_options.rewrite_options.disable_meta_optimizer = True  # XLA does its own optimizing
    return Session(graph=graph, config=config)


@cache
def has_xla() -> bool:
    """Without XLA, or with GDVIZ_NO_XLA set, the same graphs run uncompiled. That is said once."""
    tf = tensorflow()
    try:
        # A first session, and a first compilation, announce themselves.
        with _borrowing, _without_notices():
            # The first session reads this. Without it, all sessions share the threads of the caller's models.
            with _variable_set("TF_OVERRIDE_GLOBAL_THREADPOOL", "true"):
                _run_trivial_graph(with_xla=False)
            if not os.environ.get("GDVIZ_NO_XLA"):
                with nullcontext() if _owns_process else _flags_set(_DEFAULT_FLAGS):
                    _run_trivial_graph(with_xla=True)
                return True
    except tf.errors.OpError:
        pass
    logging.getLogger("gdviz").warning("gdviz: %s", _(NO_XLA))
    return False


def _run_trivial_graph(*, with_xla: bool) -> None:
    tf = tensorflow()
    with tf.Graph().as_default() as graph:
        number = tf.raw_ops.Placeholder(dtype=tf.float64, shape=())
        function = tf.function(lambda x: tf.identity(x), jit_compile=with_xla, autograph=False)
        result = function.get_concrete_function(number)(number)
    # The process's first session and compilation may fix the number of threads for the caller's models.
    session_for(graph, tf.config.threading.get_intra_op_parallelism_threads()).run(result, {number: 0})


@contextmanager
def fast_compilation() -> Iterator[None]:
    """What XLA compiles in this block gets gdviz's flags, and the caller's own models never do.

    XLA has one set of flags for the process, and takes them from the environment alone. If the caller's code
    has used XLA before gdviz, they are fixed already, and long runs take two to three times as long.
    """
    if _owns_process or not has_xla():
        yield
        return
    with _borrowing, _without_notices():
        try:
            with _flags_set(_FAST_FLAGS):
                yield
        finally:
            # A flag keeps its value until a compilation reads another.
            with interrupts_deferred(), _flags_set(_DEFAULT_FLAGS):
                _run_trivial_graph(with_xla=True)


def _flags_set(flags: str) -> AbstractContextManager[None]:
    """The caller's own flags come last, and so win. With the reset, each compilation reads them anew."""
    return _variable_set("XLA_FLAGS", f"--xla_flags_reset=true {flags} {os.environ.get('XLA_FLAGS', '')}")


@contextmanager
def _variable_set(name: str, value: str) -> Iterator[None]:
    callers = os.environ.get(name)
    try:
        os.environ[name] = value
        yield
    finally:
        if callers is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = callers


@contextmanager
def _without_notices() -> Iterator[None]:
    """Drop TensorFlow's notices from standard error, and pass on all else when the block ends.

    Its log level would do that too, but for good, and for the errors of the caller's own models as well.
    """
    # Version 2.20 announces its first compilation, whatever the log level.
    is_loaded_2_20 = getattr(sys.modules.get("tensorflow"), "__version__", "").startswith("2.20.")
    if sys.__stderr__ is None or ("TF_CPP_MIN_LOG_LEVEL" in os.environ and not is_loaded_2_20):
        yield
        return
    with _borrowing, tempfile.TemporaryFile() as written, os.fdopen(os.dup(2), "wb") as standard_error:
        try:
            os.dup2(written.fileno(), 2)
            yield
        finally:
            os.dup2(standard_error.fileno(), 2)
            written.seek(0)
            standard_error.writelines(line for line in written if not _NOTICE.match(line))
