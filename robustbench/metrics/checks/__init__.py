"""Checks that pass or fail each translation, with no need for a reference."""
