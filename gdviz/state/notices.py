"""What the window has to say: one message, and the long tasks under way."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from gdviz.core.errors import InputError, Progress
from gdviz.core.i18n import _
from gdviz.state.worker import Post, Ticket, Worker

Action = tuple[str, Callable[[], None]]  # a button's label, and what it does


@dataclass(frozen=True, eq=False)
class Notice:
    text: str
    is_error: bool = False
    action: Action | None = None


@dataclass(frozen=True)
class Task:
    label: str
    share: float | None  # None until it has taken long enough to be shown
    cancel: Callable[[], None]


class Notices:
    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed
        self.latest: Notice | None = None
        self.tasks: dict[object, Task] = {}

    def say(self, text: str, action: Action | None = None) -> None:
        self.latest = Notice(text, False, action)
        self._changed()

    def refuse(self, error: object, action: Action | None = None) -> None:
        self.latest = Notice(str(error), True, action)
        self._changed()

    def dismiss(self) -> None:
        self.latest = None
        self._changed()

    def track(self, key: object, task: Task | None) -> None:
        self.tasks.pop(key, None)
        if task is not None:
            self.tasks[key] = task
        self._changed()


class Errand:
    """One kind of long work, with progress, a way to cancel it, and its refusals shown."""

    def __init__(self, name: str, post: Post, notices: Notices) -> None:
        self.worker, self._notices = Worker(name, post), notices

    @property
    def pending(self) -> bool:
        return self in self._notices.tasks

    def start(
        self,
        label: str,
        work: Callable[[Progress], Callable[[], None]],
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

        task = Task(label, None, self.cancel)
        self._notices.tasks[self] = task
        self.worker.submit(job, lambda share: self._notices.track(self, replace(task, share=share)))

    def start_if_free(self, label: str, work: Callable[[Progress], Callable[[], None]]) -> None:
        """For writing a file, which a newer request must not cancel."""
        if self.pending:
            self._notices.refuse(_("Wait for the last file to be written, then try again."))
        else:
            self.start(label, work)

    def cancel(self) -> None:
        self.worker.cancel()
        if self.pending:
            self._notices.track(self, None)
