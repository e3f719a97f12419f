"""Turns a file of experiments into runs, and trains the models that they need."""
