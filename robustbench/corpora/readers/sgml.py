"""The test sets of WMT up to 2020, of IWSLT and of NIST: <seg> elements in <doc> elements."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from robustbench.corpora.readers.base import Contents, InputFile
from robustbench.errors import InputError

# These files often hold a bare & or <, which no XML parser accepts. So they are read by pattern, as sacrebleu does.
_ELEMENT = re.compile(r"<(srcset|refset|tstset|doc|seg)\b([^>]*)>", re.IGNORECASE)
_SEGMENT_TEXT = re.compile(r"((?:(?!<seg\b).)*?)</seg\s*>", re.DOTALL | re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""(\w+)\s*=\s*("[^"]*"|'[^']*'|[^\s/]+)""")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#\d{1,7}|#x[0-9a-fA-F]{1,6});")


class Segment(NamedTuple):
    text: str
    document: str
    id: str
    is_source: bool
    translator: tuple[str, str]  # the refid of its set and the sysid of its document


def parse_segments(text: str, name: str) -> Iterator[Segment]:
    in_set: dict[str, str] = {}
    in_document: dict[str, str] = {}
    is_source = True
    for element in _ELEMENT.finditer(text):
        tag, attributes = element[1].lower(), {k.lower(): v.strip("\"'") for k, v in _ATTRIBUTE.findall(element[2])}
        if tag == "doc":
            in_document = attributes
        elif tag != "seg":
            in_set, is_source = attributes, tag == "srcset"
        else:
            content = (
                _SEGMENT_TEXT.match("</seg>") if element[2].endswith("/") else _SEGMENT_TEXT.match(text, element.end())
            )
            if content is None:
                line = text.count("\n", 0, element.start()) + 1
                raise InputError(f"{name}, line {line}: a <seg> has no </seg>.")
            plain = _ENTITY.sub(
                lambda entity: html.unescape(entity[0]), re.sub(r"(?<!\s)\s*\n\s*", " ", content[1]).strip()
            )
            translator = (in_set.get("refid", ""), in_document.get("sysid", ""))
            yield Segment(plain, in_document.get("docid", ""), attributes.get("id", ""), is_source, translator)


class Sgml:
    """A source or reference file of WMT up to 2020, of IWSLT or of NIST."""

    def read(self, file: InputFile) -> Contents:
        sources: dict[tuple[str, str, int], str] = {}
        references: dict[tuple[str, str, int], list[str]] = {}
        seen: Counter[Segment] = Counter()
        for segment in parse_segments(file.text(), str(file)):
            place = segment._replace(text="")
            seen[place] += 1  # some files have no ids, or repeat them
            key = (segment.document, segment.id, seen[place])
            if segment.is_source:
                sources[key] = segment.text
            else:
                references.setdefault(key, []).append(segment.text)
        if not seen:
            raise InputError(f"{file} has no <seg> elements.")
        keys, count = list(sources or references), max(map(len, references.values()), default=0)
        targets = [[[*references.get(key, []), *[""] * count][place] for key in keys] for place in range(count)]
        if not sources and count == 1:  # a reference file can be the source of the opposite direction
            return Contents(targets[0], ids=keys)
        return Contents([sources.get(key, "") for key in keys], targets, ids=keys)
