"""Homework: a student's answers to a handout, and the marking of a class."""
