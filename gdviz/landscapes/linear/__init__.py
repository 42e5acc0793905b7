"""Models g(XW + b), and all that only they have: QR, whitening, an exact optimum, a sharp limit."""
