"""The look of the widgets, from a theme."""

from dataclasses import asdict
from pathlib import Path
from string import Template

from PySide6.QtGui import QColor, QPalette

from gdviz.ui.plot.canvas import blend
from gdviz.ui.theme import Theme

_ICONS = Path(__file__).parents[1] / "resources"
_SHEET = Template("""
* { font-size: 13px; color: $ink; }
QMainWindow, QDialog, [role=central] { background: $window; }
QToolTip { background: $card; color: $ink; border: 1px solid $border; padding: 4px; }
[role=top] { background: $card; border-bottom: 1px solid $border; }
[role=side] { background: $card; border: none; border-right: 1px solid $border; }
[role=paper], QScrollArea[role=paper] { background: $card; border: none; }
QFrame[role=card] { background: $card; border: 1px solid $border; border-radius: 7px; }
QFrame[role=card]:focus { border-color: $accent; }
QFrame[role=rule] { background: $border; min-height: 1px; max-height: 1px; }
QGraphicsView { background: $card; border: none; }
[role=heading] { font-weight: bold; }
[role=title] { font-weight: bold; font-size: 15px; }
[role=muted] { color: $muted; }
[role=small] { color: $muted; font-size: 11px; }
[role=danger] { color: $danger; font-size: 11px; }
[role=notice] { font-size: 12px; }
[role=error] { color: $danger; font-size: 12px; }
[role=right] { color: $best; font-weight: bold; }
[role=model] { color: $accent; }
[role=medium] { font-size: 15px; }
[role=large] { font-size: 20px; }

QPushButton { background: $card; border: 1px solid $border; border-radius: 5px; padding: 4px 10px; }
QPushButton::menu-indicator { image: none; width: 0; }
QPushButton:hover { background: $hover; }
QPushButton:disabled { color: $faint; }
QPushButton[role=flat], QPushButton[role=icon], QPushButton[role=name], QPushButton[role=link],
QPushButton[role=option], QPushButton[role=tab], QPushButton[role=large] {
    background: transparent; border-color: transparent; }
QPushButton[role=flat] { padding: 4px 7px; }
QPushButton[role=icon] { padding: 3px; }
QPushButton[role=name] { font-weight: bold; padding: 2px 4px; }
QPushButton[role=link] { color: $accent; font-size: 11px; padding: 2px 1px; }
QPushButton[role=link]:disabled { color: $muted; }
QPushButton[role=option] { color: $muted; font-size: 11px; padding: 2px 4px; }
QPushButton[role=tab] { color: $muted; font-size: 12px; padding: 4px 5px; }
QPushButton[role=flat]:hover, QPushButton[role=icon]:hover, QPushButton[role=name]:hover,
QPushButton[role=link]:hover, QPushButton[role=option]:hover, QPushButton[role=tab]:hover {
    background: $hover; }
QPushButton[role=flat]:checked, QPushButton[role=option]:checked, QPushButton[role=tab]:checked {
    color: $accent; background: $tint; }
QPushButton[role=primary] { background: $accent; color: $on_accent; border-color: $accent;
    font-weight: bold; padding: 5px 12px; }
QPushButton[role=primary]:disabled { background: $border; border-color: $border; }
QPushButton[role=primary]:hover { background: $pressed; }
QPushButton[role=field], QPushButton[role=choice] { text-align: left; padding: 3px 6px; }
QPushButton[role=choice]:checked { background: $hover; border: 2px solid $accent; }
QPushButton[role=field]::menu-indicator { image: url("$icons/down.svg"); width: 12px; height: 12px;
    subcontrol-position: center right; right: 2px; }
QPushButton:focus, QPushButton[role]:focus { border-color: $ink; }

QLineEdit, QComboBox, QPlainTextEdit, QListWidget { background: $card; border: 1px solid $border;
    border-radius: 5px; padding: 2px 4px; selection-background-color: $accent; selection-color: $on_accent; }
QLineEdit { placeholder-text-color: $muted; }
QComboBox { padding-left: 6px; combobox-popup: 0; }
QLineEdit:focus, QComboBox:focus, QPlainTextEdit:focus, QListWidget:focus { border-color: $accent; }
QLineEdit:disabled, QComboBox:disabled { color: $faint; }
QComboBox::drop-down { border: none; width: 16px; }
QComboBox::down-arrow { image: url("$icons/down.svg"); width: 12px; height: 12px; }
QComboBox QAbstractItemView { background: $card; border: 1px solid $border; outline: none;
    selection-background-color: $tint; selection-color: $ink; }
QPlainTextEdit { font-size: 12px; }
QCheckBox { spacing: 6px; border: 1px solid transparent; border-radius: 4px; }
QCheckBox:focus { border-color: $ink; }
QCheckBox::indicator, QListWidget::indicator { width: 13px; height: 13px; border: 1px solid $muted;
    border-radius: 3px; background: $card; }
QCheckBox::indicator:checked, QListWidget::indicator:checked { background: $tint; border-color: $accent;
    image: url("$icons/tick.svg"); }

QMenu { background: $card; border: 1px solid $border; padding: 4px; menu-scrollable: 1; }
QMenu::item { padding: 5px 18px 5px 10px; border-radius: 4px; }
QMenu::item:selected { background: $tint; }
QMenu::item:disabled { color: $faint; }
QMenu::indicator { width: 13px; height: 13px; left: 5px; }
QMenu::indicator:checked { image: url("$icons/tick.svg"); }
QMenu::separator { height: 1px; background: $border; margin: 4px 6px; }

QFileDialog QAbstractItemView { background: $card; }
QTableView { background: $card; alternate-background-color: $stripe; border: 1px solid transparent;
    font-size: 12px; selection-background-color: $tint; selection-color: $ink; }
QTableView:focus { border-color: $accent; }
QTableView::item:hover { background: $hover; }
QTableView QLineEdit { border-radius: 0; padding: 0; font-size: 12px; }
QHeaderView, QTableCornerButton::section { background: $card; border: none; }
QHeaderView::section { background: $card; color: $muted; font-size: 12px; border: none; padding: 3px; }
QHeaderView::section:horizontal { border-bottom: 1px solid $border; }
QScrollBar { background: transparent; width: 10px; height: 10px; }
QScrollBar::handle { background: $faint; border-radius: 3px; margin: 2px; min-width: 20px; min-height: 20px; }
QScrollBar::handle:vertical { min-width: 0; }
QScrollBar::handle:horizontal { min-height: 0; }
QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
QScrollBar::add-page, QScrollBar::sub-page { background: none; }
QAbstractScrollArea::corner { background: transparent; }
QSplitter::handle { background: transparent; }
QProgressBar { background: $border; border: none; border-radius: 3px; max-height: 6px; }
QProgressBar::chunk { background: $accent; border-radius: 3px; }
""")


def style_sheet(theme: Theme) -> str:
    derived = {
        "hover": blend(theme.card, theme.ink, 0.06),
        "stripe": blend(theme.card, theme.ink, 0.025),
        "tint": blend(theme.card, theme.accent, 0.13),
        "faint": blend(theme.card, theme.muted, 0.5),
        "pressed": blend(theme.accent, theme.ink, 0.2),
        "icons": _ICONS.as_posix(),
    }
    tones = (
        f"QFrame[role={tone}] {{ background: {fill}; border: 1px solid {border}; border-radius: 7px; }}"
        for tone, (fill, border) in theme.tones.items()
    )
    return _SHEET.substitute(asdict(theme) | derived) + "\n".join(tones)


def palette(theme: Theme) -> QPalette:
    """Return the colours for what the style sheet does not reach, such as Qt's own file dialog."""
    made = QPalette(QColor(theme.card), QColor(theme.window))
    role = QPalette.ColorRole
    shades = {role.Base: theme.card, role.Highlight: theme.accent, role.HighlightedText: theme.on_accent}
    shades |= {role.PlaceholderText: theme.muted, role.Text: theme.ink, role.WindowText: theme.ink}
    for part, name in shades.items():
        made.setColor(part, QColor(name))
    return made
