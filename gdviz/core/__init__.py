"""The immutable values and the definitions that every other layer shares."""
