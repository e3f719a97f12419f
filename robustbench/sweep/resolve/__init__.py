"""Finds the text, noise, systems and metrics that a request names."""
