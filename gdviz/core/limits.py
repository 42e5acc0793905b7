"""The largest input that gdviz accepts."""

from dataclasses import dataclass

from gdviz.core.errors import InputError
from gdviz.core.i18n import N_, _


@dataclass(frozen=True)
class Limit:
    most: int
    refusal: str

    def check(self, count: int) -> None:
        if count > self.most:
            raise InputError(_(self.refusal).format(most=f"{self.most:,}"))


FILE_BYTES = Limit(
    1_000_000_000,
    N_("The file is over the limit of 1 GB ({most} bytes, unpacked). Save a part of it and open that."),
)
ROWS = Limit(5_000_000, N_("The data is over the limit of {most} rows. Use a sample of it."))
COLUMNS = Limit(2_000, N_("The table is over the limit of {most} columns. Save only those you need."))
FEATURES = Limit(
    1_024, N_("The model is over the limit of {most} features. Choose fewer columns or a lower degree.")
)
STEPS = Limit(10_000_000, N_("The run is over the limit of {most} steps. Ask for fewer."))
RECORDED_VALUES = Limit(
    50_000_000,
    N_("The run is over the limit of {most} recorded values. Ask for fewer steps or features."),
)
HIDDEN_LAYERS = Limit(6, N_("The network is over the limit of {most} hidden layers. Use fewer."))
UNITS = Limit(256, N_("A hidden layer is over the limit of {most} units. Use fewer."))
PARAMETERS = Limit(
    300_000, N_("The network is over the limit of {most} parameters. Use fewer units, layers or features.")
)
FITS = Limit(2_000, N_("That is over the limit of {most} fits. Use fewer values or folds."))
RUNS = Limit(8, N_("At most {most} runs can be compared. Remove a pinned run first."))
OUT_OF_MEMORY = N_("There is not enough memory. Use fewer rows, columns or steps.")
# Past either of these a model is wide. What takes a pass over the rows at each step, or the cube of the
# features, is then too slow, and gdviz does without it.
WIDE_FEATURES = 200
WIDE_PARAMETERS = 10_000
CATEGORIES = 30  # a text column with more values than this can be neither a one-hot feature nor a target
MAGNITUDE = 1e100  # squares and their sums stay finite below this
