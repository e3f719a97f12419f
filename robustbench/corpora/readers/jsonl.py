"""Tables in JSON Lines: one object on each line."""

import json
from collections.abc import Iterator
from typing import Any

from robustbench.corpora.readers.base import Contents, InputFile
from robustbench.corpora.readers.columns import Table
from robustbench.errors import InputError


def _flattened(value: Any, name: str) -> dict[str, str | None]:
    """The texts in a value, under names such as `translation.de` and `references[2]`. `null` and `[]` give None."""
    if value is None or value == []:
        return {name: None}
    if isinstance(value, dict):
        parts = [(f"{name}.{key}".lstrip("."), each) for key, each in value.items()]
    elif isinstance(value, list):
        parts = [(f"{name}[{number}]", each) for number, each in enumerate(value, start=1)]
    else:
        return {name: value} if isinstance(value, str) else {}
    return {key: text for part, each in parts for key, text in _flattened(each, part).items()}


def _records(file: InputFile) -> Iterator[tuple[int, dict[str, str | None]]]:
    for number, line in enumerate(file.lines(), start=1):
        if not line.strip():
            continue
        try:
            record = json.loads(line, parse_int=str, parse_float=str)
            json.dumps(record, ensure_ascii=False).encode()  # refuses half of a surrogate pair
        except (ValueError, RecursionError) as error:
            raise InputError(f"{file}, line {number}: not a JSON object: {getattr(error, 'msg', error)}.") from None
        if not isinstance(record, dict):
            raise InputError(f"{file}, line {number}: each line must be one JSON object.")
        yield number, _flattened(record, "")


class JsonLines:
    """JSON Lines. A list holds several references, and its length may differ from line to line."""

    has_columns = True

    def read(self, file: InputFile) -> Contents:
        records = list(_records(file))
        header = list(dict.fromkeys(key for _, record in records for key, text in record.items() if text is not None))
        rows = [(number, [record.get(key) or "" for key in header]) for number, record in records]
        contents = Table(file, header, rows).contents()
        source, *references = contents.columns
        for number, record in records:
            stated = {key.strip(): text for key, text in record.items()}
            if stated.get(source) is None:
                raise InputError(f"{file}, line {number}: there is no text for {source}.")
            # A reference that is null or an empty list is blank. A missing key is more likely a mistake.
            if references and not any(name in stated or name.removesuffix("[1]") in stated for name in references):
                raise InputError(f"{file}, line {number}: there is no text for {references[0]}.")
        return contents
