"""What gdviz remembers between starts, apart from work."""

from pathlib import Path

from PySide6.QtCore import QLocale, QSettings, Qt
from PySide6.QtGui import QGuiApplication

from gdviz.core.i18n import LANGUAGES, system_language
from gdviz.ui.theme import DARK, LIGHT, THEMES, Theme

_MOST_RECENT = 8


class Preferences:
    def __init__(self, folder: Path) -> None:
        self._settings = QSettings(str(folder / "settings.ini"), QSettings.Format.IniFormat)

    def get(self, key: str, default: str = "system") -> str:
        return str(self._settings.value(key, default))

    def set(self, key: str, value: str) -> None:
        self._settings.setValue(key, value)
        self._settings.sync()

    @property
    def language(self) -> str:
        chosen = self.get("language")
        return chosen if chosen in LANGUAGES else system_language(":".join(QLocale.system().uiLanguages()))

    @property
    def theme(self) -> Theme:
        is_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        return THEMES.get(self.get("theme"), DARK if is_dark else LIGHT)

    @property
    def recent(self) -> list[Path]:
        self._settings.sync()  # another window may have added to it
        return [Path(line) for line in self.get("recent", "").split("\n") if line]

    @property
    def folder(self) -> Path:
        """Where a file dialog starts."""
        return self.recent[0].parent if self.recent else Path.cwd()

    @property
    def finished_lessons(self) -> list[str]:
        self._settings.sync()
        return self.get("finished_lessons", "").split()

    def finish_lesson(self, name: str) -> None:
        self.set("finished_lessons", " ".join(dict.fromkeys([*self.finished_lessons, name])))

    def remember(self, path: Path) -> None:
        paths = list(dict.fromkeys([path, *self.recent]))[:_MOST_RECENT]
        self.set("recent", "\n".join(map(str, paths)))
