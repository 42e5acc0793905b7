"""Telling whether a file still holds what was read from it or written to it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from gdviz.core import limits
from gdviz.core.errors import InputError
from gdviz.core.opening import reading


@dataclass(frozen=True)
class Fingerprint:
    """Of the content, since a backup or a synced folder changes a file's dates and nothing else."""

    path: Path
    digest: str | None  # None where the content is not known

    @classmethod
    def of(cls, path: Path) -> "Fingerprint":
        try:
            with reading(path, limits.FILE_BYTES) as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        except InputError:
            digest = None
        return cls(path.absolute(), digest)
