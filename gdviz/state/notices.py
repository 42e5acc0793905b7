"""What the window has to say: one message, and the long jobs under way."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.state.worker import Post, Ticket, Worker

Action = tuple[str, Callable[[], object]]  # a button's label, and what it does


def without_flags(message: object) -> str:
    """Remove hints for the command line, such as “(--model softmax)”, which are no help in the window."""
    return re.sub(r" ?\(--[a-z][a-z -]*\)", "", str(message))


@dataclass(frozen=True, eq=False)
class Notice:
    text: str
    is_error: bool = False
    action: Action | None = None


@dataclass(frozen=True)
class JobStatus:
    label: str
    share: float | None  # None until it has taken long enough to be shown
    cancel: Callable[[], None]


class Notices:
    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed
        self.latest: Notice | None = None
        self.jobs: dict[object, JobStatus] = {}

    def say(self, text: str, action: Action | None = None) -> None:
        self.latest = Notice(without_flags(text), False, action)
        self._changed()

    def add(self, text: str) -> None:
        """Add to what is being said, which may not have been read yet."""
        said = self.latest or Notice("")
        self.latest = replace(said, text=f"{said.text} {text}".strip())
        self._changed()

    def refuse(self, error: object, action: Action | None = None) -> None:
        self.latest = Notice(without_flags(error), True, action)
        self._changed()

    def dismiss(self) -> None:
        self.latest = None
        self._changed()

    def track(self, key: object, status: JobStatus | None) -> None:
        self.jobs.pop(key, None)
        if status is not None:
            self.jobs[key] = status
        self._changed()


class JobRunner:
    """One kind of long work, with progress, a way to cancel it, and its refusals shown."""

    def __init__(self, name: str, post: Post, notices: Notices) -> None:
        self.worker = Worker(name, post)
        self._notices = notices

    @property
    def pending(self) -> bool:
        return self in self._notices.jobs

    def start(
        self,
        label: str,
        work: Callable[[Progress], Callable[[], object]],
        refused: Callable[[InputError], None] | None = None,
    ) -> None:
        """`work` runs in the background, and returns what to do with its result on the window's thread."""

        def job(ticket: Ticket) -> None:
            try:
                finish = work(ticket.progress)
            except InputError as error:
                finish = partial(refused or self._notices.refuse, error)
            finally:
                ticket.deliver(lambda: self._notices.track(self, None))
            ticket.deliver(finish)

        status = JobStatus(label, None, self.cancel)
        self._notices.jobs[self] = status
        self.worker.submit(job, lambda share: self._notices.track(self, replace(status, share=share)))

    def start_if_free(self, label: str, work: Callable[[Progress], Callable[[], object]]) -> None:
        """Start writing a file, unless one is being written, which a newer request must not cancel."""
        if self.pending:
            self._notices.refuse(_("Wait for the last file to be written, then try again."))
        else:
            self.start(label, work)

    def cancel(self) -> None:
        self.worker.cancel()
        if self.pending:
            self._notices.track(self, None)
