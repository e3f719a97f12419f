from robustbench.corpora.readers.tables import Csv, Tsv  # noqa: F401
