"""Finds out which kinds of noise a user's text has, and how often."""
