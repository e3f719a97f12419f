from robustbench.corpora.readers.tables import JsonLines  # noqa: F401
