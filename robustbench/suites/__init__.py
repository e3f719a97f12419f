"""Turns a file of experiments into a set of runs, and trains the models that they need."""
