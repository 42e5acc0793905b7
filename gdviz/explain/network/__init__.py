"""Verdicts, working and scripts for softmax and networks."""
