"""gdviz: gradient descent on your own data."""
