"""Finding hand-ins in files, folders and the zips of Canvas and Moodle. Nothing is unpacked to disk."""

import re
import time
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.limits import Limit
from gdviz.core.opening import reading
from gdviz.homework.answers import HAND_IN_BYTES, HandIn, printable

_ZIP_BYTES = Limit(500_000_000, N_("The zip is over the limit of {most} bytes."))
_FILES = Limit(2_000, N_("That is over the limit of {most} files. Mark one class at a time."))
_ALL_BYTES = Limit(100_000_000, N_("The hand-ins are over the limit of {most} bytes in all."))
_MOODLE_NAME = re.compile(r"_(\d+)_assignsubmission_")
_CANVAS_NAME = re.compile(r"(?:^|/)[^/_]*(?:_[^/_\d]+)*_(\d+)_\d+_[^/]*$")


@dataclass(frozen=True)
class Upload:
    """This is one file as it was found, with its hand-in or the reason why it holds none."""

    name: str
    time: float
    size: int
    hand_in: HandIn | None = None
    refusal: str = ""

    @property
    def uploader(self) -> str:
        """Canvas and Moodle put their own number for the student in the name. Other files have none."""
        match = _MOODLE_NAME.search(self.name) or _CANVAS_NAME.search(self.name)
        return match[1] if match else ""


def collect(paths: Sequence[Path], ignored: Collection[Path] = ()) -> list[Upload]:
    """Read every file under these paths, but for those `ignored` and whatever lies in them."""
    skipped = {path.resolve() for path in ignored}
    uploads: list[Upload] = []
    size = 0
    for path in paths:
        for file, name in _files(path):
            if skipped.isdisjoint((file.resolve(), *file.resolve().parents)):
                for upload in _in_zip(file) if file.suffix.lower() == ".zip" else [_alone(file, name)]:
                    uploads.append(upload)
                    size += min(upload.size, HAND_IN_BYTES.most)
                    _FILES.check(len(uploads))
                    _ALL_BYTES.check(size)
    return uploads


def _is_clutter(name: str) -> bool:
    return any(part.startswith(".") and part != ".." for part in name.split("/")) or "__MACOSX" in name


def _files(path: Path) -> Iterator[tuple[Path, str]]:
    if not path.exists():
        raise InputError(_("There is no file {path}. Check its name and folder.").format(path=path))
    if not path.is_dir():
        yield path, path.name
    for file in sorted(path.rglob("*")):
        name = file.relative_to(path).as_posix()
        if not (file.is_dir() or _is_clutter(name)):
            yield file, name


def _upload(name: str, when: float, size: int, content: Callable[[], bytes]) -> Upload:
    name = " ".join(printable(name).split())
    try:
        HAND_IN_BYTES.check(size)
        return Upload(name, when, size, HandIn.parse(content()))
    except InputError as error:
        return Upload(name, when, size, refusal=str(error))
    except (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error):
        return Upload(name, when, size, refusal=_("This file is damaged or locked, and cannot be read."))


def _alone(file: Path, name: str) -> Upload:
    if not file.is_file():
        return _upload(name, 0, 0, bytes)
    about = file.stat()
    return _upload(name, about.st_mtime, about.st_size, file.read_bytes)


def _opened(file: BinaryIO) -> zipfile.ZipFile:
    """A zip may not say how its names are encoded. A Mac uses UTF-8, and Korean Windows its own code page."""
    for encoding in ("utf-8", "cp949"):
        with suppress(UnicodeDecodeError):
            return zipfile.ZipFile(file, metadata_encoding=encoding)
    return zipfile.ZipFile(file)


def _entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    # Python unpacks the other methods with no bound on the memory that they take.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile
    with archive.open(entry) as file:
        return file.read(HAND_IN_BYTES.most)


def _in_zip(path: Path) -> Iterator[Upload]:
    if not path.stat().st_size:
        yield _alone(path, path.name)
        return
    with reading(path, _ZIP_BYTES) as file:
        try:
            archive = _opened(file)
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            yield Upload(printable(path.name), 0, 0, refusal=_("This zip is damaged. Download it again."))
            return
        entries = [each for each in archive.infolist() if not (each.is_dir() or _is_clutter(each.filename))]
        _FILES.check(len(entries))
        for entry in entries:
            when = time.mktime((*entry.date_time, 0, 0, -1))
            yield _upload(entry.filename, when, entry.file_size, partial(_entry, archive, entry))
