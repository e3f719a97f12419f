from robustbench.corpora.readers.tables import Xlsx  # noqa: F401
