"""Resampling, confidence intervals and significance tests. It knows no metric by name."""
