"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from gdviz.core.errors import InputError
from gdviz.core.i18n import _


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block ends well. Until then, the old one stays."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".gdviz-{secrets.token_hex(8)}.tmp"
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise InputError(_("{path} is read-only, or not a file. Choose another name.").format(path=path))
        with draft.open("x+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        message = _("Cannot write {path}: {reason}. Nothing was changed; try another folder.")
        raise InputError(message.format(path=path, reason=error.strerror or error)) from None
    finally:
        with suppress(OSError):
            draft.unlink()
