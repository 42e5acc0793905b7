"""The column of controls, and the lesson above them."""
