"""Dense layers: softmax on its own, or hidden layers before any output."""
