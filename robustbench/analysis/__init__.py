"""Measures text without translating it."""
