"""Translation memories in TMX."""

from collections.abc import Iterable

from robustbench.corpora.readers.base import Contents, InputFile
from robustbench.corpora.readers.directions import names_language
from robustbench.corpora.readers.inline import Piece, render
from robustbench.corpora.readers.xml_tree import Element, inline_pieces, parse_xml
from robustbench.errors import InputError
from robustbench.text.language_codes import find_code
from robustbench.text.languages import Language

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"


def _versions(unit: Element) -> dict[str, list[Piece]]:
    """A translation unit's text in each of its languages."""
    found: dict[str, list[Piece]] = {}
    for version in unit.iterfind("{*}tuv"):
        tag, pieces = version.get(_LANGUAGE) or version.get("lang"), list(inline_pieces(version.find("{*}seg")))
        if tag and any(isinstance(piece, str) and piece.strip() for piece in pieces):
            found.setdefault(tag.lower().replace("_", "-"), pieces)
    return found


def _tag_in_file(file: InputFile, wanted: str, tags: Iterable[str]) -> str:
    present, language = sorted(set(tags)), Language(wanted)
    if wanted.lower() in present:
        return wanted.lower()
    try:
        fitting = [tag for tag in present if names_language(tag, language)]
        if "-" in wanted:  # the user has chosen among the variants
            fitting = list(filter(None, [find_code(language, fitting, any_script=True)]))
    except ValueError:  # a column flag can hold any text
        fitting = []
    if len(fitting) != 1:
        raise InputError(
            f"{file} has {'several variants of' if fitting else 'no text in'} {wanted}. Its languages are: "
            f"{', '.join(present) or 'none'}. Choose with --lang, as in de-DE:en-GB."
        )
    return fitting[0]


class Tmx:
    """A translation memory in TMX. The column flags can name its languages."""

    has_columns = True

    def read(self, file: InputFile) -> Contents:
        if file.columns.noisy:
            raise InputError("A TMX file has no column for the noisy source. Give that as --noisy FILE.")
        units = [_versions(unit) for unit in parse_xml(file).iter("{*}tu")]
        wanted = [file.columns.source or file.pair.source.tag, *(file.columns.references or [file.pair.target.tag])]
        tags = [_tag_in_file(file, each, (tag for unit in units for tag in unit)) for each in wanted]
        rows = [render([unit[tag] for tag in tags]) for unit in units if unit.keys() >= set(tags)]
        warnings = []
        if len(rows) < len(units):
            lacking = f"{len(units) - len(rows)} of {len(units)} units lack {' or '.join(dict.fromkeys(tags))}"
            warnings.append(f"{file}: {lacking}, so they are left out.")
        sources, *targets = ([row[place] for row in rows] for place in range(len(tags)))
        return Contents(sources, targets, warnings=warnings)
