"""Measures text without translating it: lengths, pixels and edits."""
