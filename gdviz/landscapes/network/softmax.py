"""Softmax with no hidden layer."""

from gdviz.landscapes.network.landscape import NetworkLandscape


class SoftmaxLandscape(NetworkLandscape):
    pass
