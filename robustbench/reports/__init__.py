"""Turns run directories into tables, figures and pages. It reads nothing but those directories."""
