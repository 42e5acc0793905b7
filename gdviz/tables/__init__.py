"""Tables are read in four stages: bytes to cells, their layout, typed columns, and which to fit."""

from gdviz.tables.choice.defaults import choose_columns, explain_choice, label_to_offer, labels_pictures
from gdviz.tables.choice.matching import columns_like, unknown_levels
from gdviz.tables.notes import Doubt, Note
from gdviz.tables.options import READ_OPTIONS, ReadOption, ReadOptions
from gdviz.tables.predicting import read_like
from gdviz.tables.read import read_table, read_text
from gdviz.tables.table import Table

__all__ = [
    "READ_OPTIONS",
    "Doubt",
    "Note",
    "ReadOption",
    "ReadOptions",
    "Table",
    "choose_columns",
    "columns_like",
    "explain_choice",
    "label_to_offer",
    "labels_pictures",
    "read_like",
    "read_table",
    "read_text",
    "unknown_levels",
]
