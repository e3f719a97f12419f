"""Compares two run directories, and decides whether a release has regressed."""
