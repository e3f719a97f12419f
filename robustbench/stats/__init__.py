"""Resampling, confidence intervals and significance tests, from arrays of statistics to the rows of the tables.

It knows no metric by name.
"""
