"""Message catalogues of gettext."""

import gettext
import re
from collections.abc import Callable
from dataclasses import replace

import polib

from robustbench.corpora.readers.base import Contents, InputFile
from robustbench.errors import InputError

_SEVERAL = 3  # the number whose plural form is taken; some languages have a form of their own for 2


def _parse(file: InputFile) -> polib.POFile:
    if file.encoding == "utf-8":  # unless the user names another encoding, the file's header does
        file = replace(file, encoding=polib.detect_encoding(file.content.decode("latin-1")))
    # polib would end a line at each of these characters, and would take a text without a line feed for a path.
    text = re.sub("[\v\f\x1c-\x1e\x85\u2028\u2029]", " ", file.text()) + "\n"
    try:
        return polib.pofile(text, encoding="utf-8")
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"{file} is not a valid PO file. {error}") from None


def _plural_form(catalogue: polib.POFile) -> Callable[[int], int]:
    """The function from a number to the index of its translation. English has the default rule."""
    rule = re.search(r"plural\s*=([^;]+)", catalogue.metadata.get("Plural-Forms", ""))
    try:
        indices = {number: gettext.c2py(rule[1] if rule else "n != 1")(number) for number in (1, _SEVERAL)}
    except (ValueError, ZeroDivisionError):  # a template has plural=EXPRESSION
        indices = {1: 0, _SEVERAL: 1}
    return indices.__getitem__


class Po:
    """A gettext catalogue or template. A message with a plural gives two segments."""

    def read(self, file: InputFile) -> Contents:
        catalogue = _parse(file)
        form, ids, targets = _plural_form(catalogue), [], []
        for entry in catalogue:
            if entry.obsolete:
                continue
            pairs = [(entry.msgid, entry.msgstr)]
            if entry.msgid_plural:
                numbered = ((entry.msgid, 1), (entry.msgid_plural, _SEVERAL))
                pairs = [(source, entry.msgstr_plural.get(form(number), "")) for source, number in numbered]
            for source, target in pairs:
                ids.append((entry.msgctxt, source))
                targets.append("" if entry.fuzzy else target.strip())  # a fuzzy translation is a tool's guess
        languages = (catalogue.metadata.get(key) or None for key in ("X-Source-Language", "Language"))
        return Contents([source.strip() for _, source in ids], [targets], next(languages), next(languages), ids)
