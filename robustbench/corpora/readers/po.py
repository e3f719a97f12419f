"""Message catalogues of gettext."""

import gettext
import re
from dataclasses import replace

import polib

from robustbench.corpora.readers.base import Contents, InputFile
from robustbench.errors import InputError

_SEVERAL = 3  # the number whose plural form is taken; some languages have a form of their own for 2
# Bytes that are written as in C, such as \303\266. Comments and other escapes are matched so that they are passed over.
_ESCAPES = re.compile(r"^#.*|((?:\\[0-7]{1,3}|\\x[0-9a-fA-F]{1,2})+)|\\.", re.MULTILINE)


def _with_characters(file: InputFile, text: str) -> str:
    """polib knows only the escapes of one letter."""

    def characters(match: re.Match[str]) -> str:
        if not match[1]:
            return match[0]
        try:
            codes = bytes(int(each[1:], 16) if each[0] == "x" else int(each, 8) for each in match[1].split("\\")[1:])
            return str(polib.escape(codes.decode(file.encoding)))
        except ValueError:
            line = text.count("\n", 0, match.start()) + 1
            raise InputError(f"{file}, line {line}: {match[1]} is not a character in {file.encoding}.") from None

    return _ESCAPES.sub(characters, text)


def _parse(file: InputFile) -> polib.POFile:
    if file.encoding == "utf-8":  # unless the user names another encoding, the file's header does
        file = replace(file, encoding=polib.detect_encoding(file.content.decode("latin-1")), received=file.content)
    # polib would end a line at each of these characters, and would take a text without a line feed for a path.
    text = re.sub("[\v\f\x1c-\x1e\x85\u2028\u2029]", " ", _with_characters(file, file.text())) + "\n"
    try:
        return polib.pofile(text, encoding="utf-8")
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"{file} is not a valid PO file. {error}") from None


def _plural_forms(catalogue: polib.POFile) -> list[int]:
    """The indices of the translations for one and for several. English has the default rule."""
    rule = re.search(r"plural\s*=([^;]+)", catalogue.metadata.get("Plural-Forms", ""))
    try:
        return list(map(gettext.c2py(rule[1] if rule else "n != 1"), (1, _SEVERAL)))
    except (ValueError, ZeroDivisionError):  # a template has plural=EXPRESSION
        return [0, 1]


class Po:
    """A gettext catalogue or template. A message with a plural gives two segments."""

    def read(self, file: InputFile) -> Contents:
        catalogue = _parse(file)
        forms, ids, targets = _plural_forms(catalogue), [], []
        for entry in catalogue:
            if entry.obsolete:
                continue
            pairs = [(entry.msgid, entry.msgstr)]
            if entry.msgid_plural:
                numbered = zip((entry.msgid, entry.msgid_plural), forms, strict=True)
                pairs = [(source, entry.msgstr_plural.get(form, "")) for source, form in numbered]
            for source, target in pairs:
                ids.append((entry.msgctxt, source))
                targets.append("" if entry.fuzzy else target.strip())  # a fuzzy translation is a tool's guess
        languages = (catalogue.metadata.get(key) or None for key in ("X-Source-Language", "Language"))
        return Contents([source.strip() for _, source in ids], [targets], next(languages), next(languages), ids)
