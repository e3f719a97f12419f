"""Scores the translations and writes the run directory."""
