"""What the views of a classifier share, and those that only a classifier has."""
