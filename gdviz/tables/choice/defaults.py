"""Which columns to fit when the user has not said, and why the others are passed over."""

import math
import re
from collections.abc import Sequence

import numpy as np

from gdviz.core import limits
from gdviz.core.arrays import Floats
from gdviz.core.data.dataset import Selection
from gdviz.core.data.frame import Column, DataFrame
from gdviz.core.data.pixels import Size, square_size
from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _
from gdviz.core.text import exact, listing
from gdviz.tables.choice.matching import find_column
from gdviz.tables.layout.headers import HeaderlessFrame
from gdviz.tables.values.cells import without_missing
from gdviz.tables.values.dates import may_be_years

# Names are matched as lower-case words with single spaces between them. An earlier pattern wins.
_TARGET_NAMES = [
    re.compile(r"(?:y|target|labels?|타[깃겟]|목[표푯] ?값?|정답|레이블|라벨|종속 ?변수)(?: \(.*\))?"),
    re.compile(r"y (?!\d|pred|hat|err|std).*|(?:target|label) (?:value|variable)|response|outcome"),
]
_CLASS_NAME = re.compile(
    r"(?:.* )?(?:class|species|variety|labels?|cultivar|diagnosis|digit)"
    r"|(?:.* )?종|.*(?:품종|클래스|레이블|라벨)"
)
_ID_NAME = re.compile(
    r"(?:.* )?(?:id|idx|index|no|nr|num|number|serial|seq|key)|#|№|rows?|row ?names?|obs|case|record"
    r"|observation|unnamed: \d+|.*(?:번호|순번|연번|학번|사번|아이디|인덱스)"
)
_SURE_ID_NAME = re.compile(
    r"(?:.* )?id|(?:customer|student|account|order|serial|phone) (?:number|no)|.*(?:번호|학번|사번|아이디)"
)
_PERIOD = r"(?:year|yr|month|day|week|quarter)"
_EVENT = (
    r"(?:model|birth|born|buil[dt]|made|sold|sale|order|purchased?|released?|start|end|fiscal|school|survey"
    r"|construction|production|manufactured?|registration)"
)
# These say when, where or of what sort a row is: fine features, but nothing that one would predict.
_CIRCUMSTANCE_NAME = re.compile(
    rf"(?:(?:{_EVENT} ?)?{_PERIOD}|{_PERIOD} ?(?:of .*|{_EVENT})|weekday|long?|(?:.* of )?origin"
    r"|(?!.*\b(?:per|by)\b)(?:.* )?(?:date|lat|latitude|lng|longitude|region|group|sex|gender)"
    r"|(?:.* )?(?:zip|zipcode|code)|년|월|일|요일|분기|날짜|위도|경도|성별|반|.*(?:코드|[연년][도식]))"
    r"(?: ?\(.*\))?"
)
_YEAR_NAME = re.compile(r"(?!.*\bper\b).*(?:\byr\b|year\b|[연년]\b).*")
_OUTCOME_NAME = re.compile(
    r"(?:(?:.* )?(?:price|sales|mpg|score|salary|charges|value)|.*(?:가격|금액|매출액?|점수|성적))"
    r" ?(?:\(.*\))?"
)
_MISSING_CODE = re.compile(r"-1|-[09]\.99+|-9+(?:\.9+)?")
# Such a code is told from a real value by being frequent, among values that are more than a rating scale.
_FEWEST_CODED = 10
_CODED_SHARE = 0.2
_MOST_RATINGS = 10
# Row numbers mostly rise by one. Sorted anew, many of them still fill most of their range.
_COUNTING_SHARE = 2 / 3
_FEWEST_SHUFFLED = 20
_ID_RANGE = 1.5  # times the number of rows

_REASONS = {
    "empty": N_("Not used, because they are mostly empty: {names}."),
    "constant": N_("Not used, because they never change: {names}."),
    "id": N_("Not used, because they only number the rows: {names}."),
    "coded": N_("Not used, because many cells hold a code for “no value”, such as -1: {names}."),
    "date": N_("Dates and times that you can choose as features: {names}."),
    "category": N_("Text that you can choose as one-hot features: {names}."),
    "text": N_("Not used, because they hold names or free text: {names}."),
    "other": N_("Other columns that you can choose: {names}."),
}
Flaws = dict[Column, str]  # for each column that is free to choose, what `_flaw` says of it
_NARROW_TABLE = 3  # columns
_ROWS_A_CODE = 3  # on average; the code of a class repeats at least so often


def choose_columns(
    frame: DataFrame,
    x: Sequence[str | int] = (),
    y: str | int | None = None,
    *,
    most_classes: int = 0,
    image: Size | str = "auto",
) -> Selection:
    """Return the columns asked for, by name or by position from 1, with defaults for the rest.

    For a classifier, `most_classes` is how many it can tell apart. `image` is the option of that name.
    """
    features = list(dict.fromkeys(find_column(frame, wanted).name for wanted in x))
    target = None if y is None else find_column(frame, y).name
    if features and target is not None:
        return Selection(tuple(features), target)
    flaws = {column: _flaw(column) for column in frame.columns if column.name not in (*features, target)}
    has_header = not isinstance(frame, HeaderlessFrame)
    if not features and (pictures := _pictures(flaws, target, has_header, image)):
        return pictures
    if target is None:
        target = _default_target(flaws, has_header, bool(features), most_classes).name
    if not features:
        others = {column: flaw for column, flaw in flaws.items() if column.name != target}
        features = [column.name for column in _default_features(others, frame.column(target))]
    return Selection(tuple(features), target)


def explain_choice(frame: DataFrame, selection: Selection) -> list[str]:
    """Return a sentence that states the choice, then one for each reason why columns are not used."""
    stated = _("Predicting {target} from {features}.")
    sentences = [stated.format(target=selection.target, features=listing(selection.features, 12))]
    used = (*selection.features, selection.target)
    flaws = {column.name: _flaw(column) or "other" for column in frame.columns if column.name not in used}
    for reason, sentence in _REASONS.items():
        if names := [name for name, flaw in flaws.items() if flaw == reason]:
            sentences.append(_(sentence).format(names=listing(names)))
    return sentences


def _words(name: str) -> str:
    return " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|[_.\-]", " ", name).lower().split())


def _has_values(column: Column) -> bool:
    return not np.isnan(column.values).all()


def _flaw(column: Column) -> str:
    """Return why a column is no feature by default, as a key of `_REASONS`, or nothing if it is one."""
    known = without_missing(column.values)
    if not len(known) or 2 * len(known) < len(column.values):
        return "empty"
    lowest = known.min()
    if lowest == known.max():
        return "constant"
    if column.field.kind == "text":
        levels = len(column.field.levels)
        return "category" if levels <= limits.CATEGORIES and levels < len(known) else "text"
    if column.field.kind != "number":
        return "date"
    if _is_id(column.name, known):
        return "id"
    if _MISSING_CODE.fullmatch(exact(lowest)):
        others = known[known > lowest]
        is_frequent = len(known) - len(others) >= max(_FEWEST_CODED, _CODED_SHARE * len(known))
        if is_frequent and others.min() >= 0 and len(np.unique(others[:1_000])) > _MOST_RATINGS:
            return "coded"
    return ""


def _is_id(name: str, known: Floats) -> bool:
    words = _words(name)
    if not _ID_NAME.fullmatch(words) or (known % 1).any():
        return False
    if _SURE_ID_NAME.fullmatch(words):
        return True
    steps = np.diff(known)
    if (steps == 1).all():
        return True
    if len(np.unique(known)) < len(known):
        return False
    if words == "row" or words.startswith("unnamed"):  # a saved index, perhaps of a sample of the rows
        return True
    # A bare “No” may have gaps where rows were deleted, or be sorted anew; “price index” must count in ones.
    mostly_counts = (steps > 0).all() and np.mean(steps == 1) >= _COUNTING_SHARE
    is_shuffled = len(known) >= _FEWEST_SHUFFLED and np.ptp(known) < _ID_RANGE * len(known)
    return " " not in words and bool(mostly_counts or is_shuffled)


def _is_two_valued(column: Column) -> bool:
    known = without_missing(column.values)
    return column.field.kind in ("number", "text") and bool(np.isin(known, (known.min(), known.max())).all())


def _classes_in(column: Column) -> Floats:
    """Return the values of a column of labels or of whole-number codes, or none for any other column."""
    flaw = _flaw(column)
    known = without_missing(column.values)
    if flaw not in ("", "category") or (known % 1).any():
        return np.zeros(0)
    values = np.unique(known)
    repeats = flaw == "category" or 2 * len(values) <= len(known)
    return values if repeats and len(values) <= limits.CATEGORIES else np.zeros(0)


def _is_named(column: Column, *patterns: re.Pattern[str]) -> bool:
    return any(pattern.fullmatch(_words(column.name)) for pattern in patterns)


def _is_circumstance(column: Column) -> bool:
    """Tell whether a column says when, where or of what sort. “Rain year” does only if it holds years."""
    if _is_named(column, _YEAR_NAME):
        known = without_missing(column.values)
        if may_be_years(known) and (known % 1 == 0).all():
            return True
    return _is_named(column, _CIRCUMSTANCE_NAME)


def _last_named(columns: Sequence[Column], *patterns: re.Pattern[str]) -> Column | None:
    """Return the last column that is named by the first pattern that names any."""
    return next((c for pattern in patterns for c in reversed(columns) if _is_named(c, pattern)), None)


def _likeliest_label(free: Sequence[Column], has_header: bool) -> Column | None:
    labels = [column for column in free if len(_classes_in(column))]
    if has_header and (named := _last_named(labels, *_TARGET_NAMES, _CLASS_NAME)):
        return named
    labels = [column for column in labels if not _is_circumstance(column)] or labels
    preferred = [column for column in labels if column is free[-1] or column.field.kind == "text"]
    return (preferred or labels)[-1] if labels else None


def label_to_offer(frame: DataFrame, target: str) -> Column | None:
    """Return the column of classes that a table seems to be about, where `target` is fitted as a number."""
    has_header = not isinstance(frame, HeaderlessFrame)
    fitted = frame.column(target)
    if has_header and _is_named(fitted, *_TARGET_NAMES, _CLASS_NAME):
        return fitted if _holds_codes(fitted) else None
    for column in reversed(frame.columns):
        is_last = column is frame.columns[-1]
        if not is_last and _is_named(fitted, _OUTCOME_NAME):
            return None
        is_named = has_header and _is_named(column, *_TARGET_NAMES, _CLASS_NAME)
        if column.field.kind != "text":
            if is_named and _holds_codes(column):
                return column
        elif (is_named or (is_last and not _is_circumstance(column))) and len(_classes_in(column)):
            return column
    return None


def unnamed_label(frame: DataFrame) -> Column | None:
    """Return the column of class codes at either end of a table without a header, if there is one."""
    if not isinstance(frame, HeaderlessFrame):
        return None
    first, last = frame.columns[0], frame.columns[-1]
    if _holds_codes(last):
        return last
    # In a narrow table, a first column that repeats 1, 2, 3 is more likely the x of repeated measurements.
    return first if len(frame.columns) > _NARROW_TABLE and _holds_codes(first) else None


def _holds_codes(column: Column) -> bool:
    """A “y” may be any quantity, so its values must also count up from 0 or 1, and often repeat."""
    values = _classes_in(column)
    if not len(values) or _is_named(column, _CLASS_NAME):
        return bool(len(values))
    counts_up = values[0] in (0, 1) and bool((np.diff(values) == 1).all())
    return counts_up and _ROWS_A_CODE * len(values) <= len(column.values)


def _having(flaws: Flaws, *wanted: str) -> list[Column]:
    return [column for column, flaw in flaws.items() if flaw in wanted]


def _pictures(flaws: Flaws, target: str | None, has_header: bool, image: Size | str) -> Selection | None:
    """Choose all the pixels of a table of pictures, blank ones too, and the label before or after them."""
    columns = [column for column, flaw in flaws.items() if flaw not in ("id", "text", "empty")]
    if target is None:
        ends = [column for column in columns[-1:] + columns[:1] if len(_classes_in(column))]
        if not ends:
            return None
        # The corner of a picture is nearly always blank, where a label takes each of its values often.
        named = _last_named(ends, *_TARGET_NAMES, _CLASS_NAME) if has_header else None
        label = named or min(ends, key=lambda end: np.unique(end.values, return_counts=True)[1].max())
        columns.remove(label)
        target = label.name
    return (
        Selection(tuple(column.name for column in columns), target) if _are_pixels(columns, image) else None
    )


def _are_pixels(columns: Sequence[Column], image: Size | str) -> bool:
    if isinstance(image, str):
        return image == "auto" and square_size(columns) is not None
    return math.prod(image) == len(columns)


def labels_pictures(frame: DataFrame, selection: Selection, image: Size | str) -> bool:
    """Tell whether the features are pixels, and the target says which class each picture is of."""
    pixels = [frame.column(name) for name in selection.features]
    return _are_pixels(pixels, image) and _holds_codes(frame.column(selection.target))


def _default_target(flaws: Flaws, has_header: bool, has_features: bool, most_classes: int) -> Column:
    free = list(flaws)
    if most_classes > 2 and (label := _likeliest_label(free, has_header)):
        return label
    numeric = [column for column in free if column.field.kind == "number" and _has_values(column)]
    varied = [column for column in free if flaws[column] not in ("empty", "constant")]
    binary = list(filter(_is_two_valued, varied)) if most_classes == 2 else []
    if has_header and (named := _last_named(binary or numeric, *_TARGET_NAMES)):
        return named
    if binary:
        return ([c for c in binary if c is free[-1] or c.field.kind == "number"] or binary)[-1]
    sound = _having(flaws, "")
    measured = [column for column in sound if not _is_circumstance(column)]
    if measured and measured[-1] is not sound[-1]:  # the table does not end with its target
        measured = [column for column in measured if _is_named(column, _OUTCOME_NAME)] or measured
    if len(sound) > 1 or (sound and (has_features or _having(flaws, "id", "date"))):
        return (measured or sound)[-1]
    is_text_alone = not sound and (len(_having(flaws, "category")) > 1 or not numeric)
    if is_text_alone and (has_features or len(free) > 1) and (label := _likeliest_label(free, has_header)):
        return label
    if numeric:
        return numeric[-1] if len(numeric) == 2 or not sound else sound[-1]
    _refuse_unusable(free, lacks_classes=len(free) > 1 and "text" in flaws.values())
    message = _(
        "No column of numbers is left to predict. The columns are read as {names}. "
        "If that looks wrong, set the separator or the header row."
    )
    raise InputError(message.format(names=listing(column.name for column in free) or "–"))


def _refuse_unusable(columns: Sequence[Column], lacks_classes: bool) -> None:
    """Name the cause if nothing is left to choose because columns are empty, or hold free text."""
    if empty := [column.name for column in columns if not _has_values(column)]:
        message = _("There are no values in {names}, so too few columns are left for a fit. Fill them in.")
        raise InputError(message.format(names=listing(empty)))
    if lacks_classes:
        message = _(
            "No column of numbers or classes is left among {names}. "
            "Text can be fitted only if its values repeat, and there are from 2 to {most} of them."
        )
        raise InputError(message.format(names=listing(c.name for c in columns), most=limits.CATEGORIES))


def _default_features(flaws: Flaws, target: Column) -> list[Column]:
    if sound := _having(flaws, ""):
        return sound
    # With a weight for nearly every row, a model would only learn the rows by heart.
    one_hot = [c for c in _having(flaws, "category") if 2 * len(c.field.levels) <= len(c.values)]
    is_text = target.field.kind == "text"
    if one_hot and (is_text or "date" not in flaws.values()):
        return one_hot
    for last_resort in ("date", "coded", "id", "constant", "empty", "category"):
        for column in _having(flaws, last_resort):
            if last_resort == "category" or (column.field.kind != "text" and _has_values(column)):
                return [column]
    _refuse_unusable(list(flaws), lacks_classes=is_text and bool(flaws))
    message = _(
        "{target} is the only column of numbers, and a fit needs a second one to predict it from. "
        "Add a column, such as 1, 2, 3…, or set the separator if the columns ran together."
    )
    raise InputError(message.format(target=target.name))
