"""Trains a model from a recipe and a corpus, and writes its folder."""
