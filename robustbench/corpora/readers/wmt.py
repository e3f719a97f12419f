"""The test sets of WMT, IWSLT and NIST. Up to 2020 they are SGML, and WMT's later ones are XML."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from robustbench.corpora.readers.base import Contents, InputFile
from robustbench.corpora.readers.directions import choose_directions
from robustbench.corpora.readers.localisation import Element, parse_xml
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


def _segments(version: Element) -> dict[str | None, str]:
    return {segment.get("id"): "".join(segment.itertext()).strip() for segment in version.iter("{*}seg")}


class WmtXml:
    """A test set of WMT from 2021 on. Each translator gives one reference, and systems' outputs are not read."""

    def read(self, file: InputFile) -> Contents:
        every = list(parse_xml(file).iterfind(".//{*}doc/{*}src"))
        # Test suites are special-purpose sets that share the file. sacrebleu leaves them out too.
        documents = [(source, source.getparent()) for source in every if "testsuite" not in source.getparent().attrib]
        stated = [
            (source.get("lang"), language)
            for source, document in documents
            for language in [each.get("lang") for each in document.iterfind("{*}ref")] or [None]
        ]
        directions = choose_directions(sorted(stated, key=lambda each: each[1] is None), file.pair) or [(None, None)]
        ids, sources, translations = [], [], []
        for source, document in documents:
            if source.get("lang") in {language for language, _ in directions}:
                references = [
                    each for each in document.iterfind("{*}ref") if (source.get("lang"), each.get("lang")) in directions
                ]
                by_translator = {each.get("translator", ""): _segments(each) for each in references}
                for number, text in _segments(source).items():
                    ids.append((document.get("id"), number, 1))  # the same ids as in an SGML file
                    sources.append(text)
                    translations.append({name: texts.get(number, "") for name, texts in by_translator.items()})
        translators = sorted({name for each in translations for name in each}) or [""]
        warnings = []
        if len(documents) < len(every):
            warnings.append(f"{file}: {len(every) - len(documents)} documents are test suites, so they are left out.")
        targets = [[each.get(name, "") for each in translations] for name in translators]
        return Contents(sources, targets, *directions[0], ids=ids, warnings=warnings)
