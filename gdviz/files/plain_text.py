"""Reading a small text file, such as a lesson or a log."""

from pathlib import Path

from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.core.limits import Limit
from gdviz.tables.delimited import ENCODINGS


def read_plain_text(path: Path, limit: Limit) -> str:
    import chardet

    try:
        if not path.is_file():
            raise InputError(_("There is no file {path}. Check its name and folder.").format(path=path))
        limit.check(path.stat().st_size)
        data = path.read_bytes()
    except OSError as error:
        message = _(
            "{path} cannot be read: {reason}. Check that you may open it and no other program holds it."
        )
        raise InputError(message.format(path=path, reason=error.strerror)) from None
    encoding = chardet.detect(data, include_encodings=ENCODINGS, compat_names=False)["encoding"]
    return data.decode(encoding or "utf-8", "replace")
