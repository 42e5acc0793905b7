"""What can be said only of a model whose parameters are the weights of columns."""
