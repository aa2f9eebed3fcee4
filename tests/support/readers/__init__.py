"""Turns what arcprof writes or shows into Python values that a test can compare."""
