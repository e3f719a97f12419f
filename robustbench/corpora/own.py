"""The user's own test set: aligned files, a table, or some of each."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from robustbench.config import limits
from robustbench.corpora.corpus import Corpus, aligned
from robustbench.corpora.readers.columns import Columns, Sides, is_table, read_table
from robustbench.errors import InputError
from robustbench.text.languages import Pair
from robustbench.text.lines import read_lines

log = logging.getLogger(__name__)


def read_user_corpus(
    source: Path, references: Sequence[Path], noisy: Path | None, columns: Columns, pair: Pair, encoding: str
) -> Corpus:
    """Files given for the references or the noisy twin take the place of a table's columns."""
    for path in filter(is_table, [*references, *filter(None, [noisy])]):
        raise InputError(f"{path} is a table, which only --src takes. Name its columns, or give one segment a line.")
    if source.suffix.lower() in (".xlsx", ".xls", ".ods", ".json"):
        raise InputError(f"{source} is in a format that is not read. Save it as CSV, TSV or JSONL.")
    for path in filter(None, [source, *references, noisy]):
        limits.check_file(path)
    if is_table(source):
        sides = read_table(source, encoding, columns, pair)
        if sides.unused and not (sides.references or references):
            log.warning(
                "No column of %s is taken for a reference. --ref-column names one: %s.", source, ", ".join(sides.unused)
            )
    elif columns.named:
        raise InputError(f"Columns are for a .tsv, .csv, .jsonl or .tmx file, and {source} is read as plain lines.")
    else:
        sides = Sides(read_lines(source, encoding), [])
        if not references and sides.sources and all("\t" in line.strip() for line in sides.sources):
            log.warning("Every line of %s has a tab. If it is a table, its name must end in .tsv.", source)
    given = [(str(path), read_lines(path, encoding)) for path in references]
    inside = [(f"The reference in {source}", lines) for lines in sides.references]
    twin = (str(noisy), read_lines(noisy, encoding)) if noisy else None
    if twin is None and sides.noisy is not None:
        twin = (f"The noisy column of {source}", sides.noisy)
    name = re.sub(r"\W+", "-", source.name.partition(".")[0]).strip("-") or "files"
    texts = [(str(source), sides.sources), *(given or inside)]
    for origin, lines in filter(None, [*texts, twin]):
        limits.check_lines(lines, origin)
    corpus = aligned(name, texts, twin)
    described = source.name
    if used := sides.used[:1] if references else sides.used:
        described += f" (column{'s' * (len(used) > 1)} {', '.join(used)})"
    if references:
        described += f" with the reference {', '.join(path.name for path in references)}"
    return replace(corpus, description=described if corpus.references else f"{described}, with no reference")
