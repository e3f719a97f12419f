"""Turns a file of experiments, or a request for several languages, into runs. It trains the models that they need."""
