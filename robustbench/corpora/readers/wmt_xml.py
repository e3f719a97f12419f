"""The test sets of WMT from 2021 on, which hold the source and its references in one XML file."""

from robustbench.corpora.readers.base import Contents, InputFile
from robustbench.corpora.readers.directions import choose_directions
from robustbench.corpora.readers.xml_tree import Element, parse_xml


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
