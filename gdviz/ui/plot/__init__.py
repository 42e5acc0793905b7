"""Axes, a canvas to draw on, and the widget that shows one."""
