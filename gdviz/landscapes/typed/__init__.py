"""Landscapes of typed formulas: a function of its own, and a hypothesis fitted to data."""
