"""Weka's ARFF: a line that declares each column's name and type, then a line for each row."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from gdviz.core import limits
from gdviz.core.data.frame import Kind
from gdviz.core.errors import InputError
from gdviz.core.i18n import _
from gdviz.tables.table import Row
from gdviz.tables.values.cells import tidy
from gdviz.tables.values.dates import MONTHS, full_year, parse_date

_PART = re.compile(r"'([^']*)'|(([A-Za-z])\3*)|(.)")  # quoted text, a run of one letter, or a mark
_ZONE = r"(?P<zone>z|utc|gmt|(?:gmt)?[-+]\d\d(?::?\d\d)?)"
_FIELDS = {
    "y": r"(?P<year>\d{4}|\d\d)",
    "yy": r"(?P<year>\d\d|\d{4})",  # in yyMMdd, four digits are not one year
    "M": r"(?P<month>\d\d?|[a-z]{3,9})",
    "d": r"(?P<day>\d\d?)",
    "H": r"(?P<hour>\d\d?)",
    "h": r"(?P<hour>\d\d?)",
    "m": r"(?P<minute>[0-5]?\d)",
    "s": r"(?P<second>[0-5]?\d)",
    "S": r"(?P<fraction>\d+)",
    "a": r"(?P<half>[ap]m)",
    "E": r"[a-z]+",
    **dict.fromkeys("zZX", _ZONE),
}
_UNSTATED = {"year": "1970", "month": "1", "day": "1", "hour": "0", "minute": "0", "second": "0"}
_UNSTATED |= {"fraction": "0", "half": "", "zone": ""}
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|"""
_WORD = re.compile(_QUOTED + r"%.*|[{}]|[^\s,{}%]+")
# Weka wants quotes around a value with spaces, but people and other programs leave them out.
_PHRASE = re.compile(_QUOTED + r"%.*|[{}]|[^\s,{}%][^\t,{}%]*")
_SPECIAL = re.compile(r"""['"%{}]""")
_ESCAPE = re.compile(r"\\(.)")
_ONE = re.compile(r"1(?:\.0*)?")


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: Kind
    zero: str  # the value where a sparse row leaves it out
    labels: frozenset[str] = frozenset()  # of a nominal attribute
    pattern: re.Pattern[str] | None = None  # of dates or times

    def cell(self, token: str, line: int) -> str:
        """Return a value as plain text that has one reading. It is empty if the value is missing."""
        if token in ("?", ""):
            return ""
        text = _unquoted(token)
        cell = self._standard(self.pattern.fullmatch(text.lower())) if self.pattern else text
        if cell is None or (self.labels and cell not in self.labels):
            message = _(
                "“{text}” on line {line} is not a value that the ARFF header allows for {name}. "
                "Correct the value or its @attribute line."
            )
            raise InputError(message.format(text=text[:40], line=line, name=self.name))
        return cell

    def _standard(self, match: re.Match[str] | None) -> str | None:
        """Return a date with its year first, a time with its seconds, or None if the text does not fit."""
        if match is None:
            return None
        part = _UNSTATED | match.groupdict()
        clock = "{hour}:{minute:0>2}:{second:0>2}.{fraction:0>3}{half}".format(**part)
        if self.kind == "time":
            return clock
        month = MONTHS.get(part["month"], part["month"])
        date = f"{full_year(part['year']):04}-{month}-{part['day']} {clock}{part['zone']}"
        return date if parse_date(date) else None


def _date_pattern(java_format: str) -> re.Pattern[str] | None:
    """Translate a format such as dd/MM/yyyy. `strptime` would take month names from the user's locale."""
    regex = ""
    try:
        for quoted, run, letter, mark in _PART.findall(java_format):
            regex += _FIELDS.get(run, _FIELDS[letter]) if run else re.escape(quoted or mark or "'")
        return re.compile(regex, re.I | re.A)
    except (KeyError, re.error):  # a field is unknown, or repeated
        return None


def is_arff(lines: Sequence[str]) -> bool:
    first = next((line for line in map(str.strip, lines) if line and not line.startswith("%")), "")
    return first.lower().startswith(("@relation", "@attribute"))


def head(lines: Iterable[str], most: int) -> tuple[list[Attribute], list[Row]]:
    """Return the attributes, and their names, as a row on the line of @data, above the first rows."""
    numbered = enumerate(lines, 1)
    attributes = []
    for number, line in numbered:
        words = _tokens(line, _WORD)
        keyword = words[0].lower() if words else ""
        if keyword == "@attribute":
            phrases = _tokens(_WORD.sub("", line, count=2), _PHRASE)  # those after the name
            while "{" in words and "}" not in words and (more := next(numbered, None)):
                words += _tokens(more[1], _WORD)
                phrases += _tokens(more[1], _PHRASE)
            attributes.append(_attribute(words, phrases, number))
            limits.COLUMNS.check(len(attributes))
        elif attributes and keyword == "@data":
            names = [tidy(attribute.name) for attribute in attributes]
            return attributes, [Row(number, names), *islice(rows(numbered, attributes), most)]
    raise InputError(_("This ARFF file has no @data line below its attributes. Save the data as CSV."))


def _attribute(words: list[str], phrases: list[str], line: int) -> Attribute:
    _keyword, name, declared, detail, *_rest = map(_unquoted, [*words, "", "", ""])
    declared = declared.lower().partition("[")[0]  # KEEL adds a range, as in real[0,1]
    if declared in ("numeric", "real", "integer"):
        return Attribute(name, "number", "0")
    if declared == "string":
        return Attribute(name, "text", "")
    if declared == "{":
        return Attribute(name, "text", detail, frozenset(map(_unquoted, words[3:] + phrases)))
    if declared == "date" and detail in ("", "{"):
        return Attribute(name, "date", "1970-01-01")
    if declared == "date" and (pattern := _date_pattern(detail)):
        fields = pattern.groupindex.keys()
        if not fields & {"year", "month", "day"}:
            return Attribute(name, "time", "0:00:00", pattern=pattern)
        if "hour" in fields or "minute" not in fields:  # the mm of yyyy-mm-dd is a slip: it means minutes
            return Attribute(name, "date", "1970-01-01", pattern=pattern)
    message = _(
        "Line {line} of this ARFF file gives {name} the type “{type}”, which gdviz does not read. "
        "Correct that line, or save the data as CSV."
    )
    raise InputError(message.format(line=line, name=name, type=" ".join(words[2:])[:60]))


def rows(lines: Iterable[tuple[int, str]], attributes: Sequence[Attribute]) -> Iterator[Row]:
    for number, line in lines:
        tokens = [token.strip() for token in line.split(",")]
        if len(tokens) != len(attributes) or not any(tokens) or _SPECIAL.search(line):
            tokens = _without_weight(_tokens(line, _WORD), number)
        if not tokens:
            continue
        if tokens[0] == "{":
            yield Row(number, _sparse_cells(tokens, attributes, number))
            continue
        if len(tokens) != len(attributes):
            tokens = _without_weight(_tokens(line, _PHRASE), number)
        if len(tokens) != len(attributes):
            raise _uneven(number)
        yield Row(number, [a.cell(token, number) for a, token in zip(attributes, tokens, strict=True)])


def _sparse_cells(tokens: list[str], attributes: Sequence[Attribute], line: int) -> list[str]:
    """Return the cells of a row such as {1 X, 3 Y}, which gives each value after its index."""
    indices = tokens[1:-1:2]
    are_valid = all(index.isdecimal() and float(index) < len(attributes) for index in indices)
    if tokens[-1] != "}" or len(tokens) % 2 or not are_valid or len(set(indices)) < len(indices):
        raise _uneven(line)
    cells = [attribute.zero for attribute in attributes]
    for index, token in zip(map(int, indices), tokens[2:-1:2], strict=True):
        cells[index] = attributes[index].cell(token, line)
    return cells


def _without_weight(tokens: list[str], line: int) -> list[str]:
    """Drop the {1} at the end of a row. Any other weight would change the fit, so it is refused."""
    if len(tokens) < 4 or tokens[-3] != "{" or tokens[-1] != "}":
        return tokens
    if not _ONE.fullmatch(tokens[-2]):
        message = _(
            "Line {line} of this ARFF file gives its row the weight {weight}, but gdviz counts every row "
            "once. Delete the weights, and repeat the rows that should count more."
        )
        raise InputError(message.format(line=line, weight=tokens[-2][:40]))
    return tokens[:-3]


def _uneven(line: int) -> InputError:
    message = _(
        "Line {line} of this ARFF file does not have one value for each attribute. "
        "Write ? for a missing value, and put quotes around one with a comma, a space or %."
    )
    return InputError(message.format(line=line))


def _tokens(line: str, pattern: re.Pattern[str]) -> list[str]:
    """Return the values and braces of a line up to its comment. Quoted values keep their quotes."""
    return [token.strip() for token in pattern.findall(line) if not token.startswith("%")]


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    # In a cell, an escaped line break or tab is a space.
    return _ESCAPE.sub(lambda escape: " " if escape[1] in "nrt" else escape[1], token[1:-1]).strip()
