"""Translation memories in TMX."""

import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from robustbench.errors import InputError
from robustbench.text.lines import read_bytes

log = logging.getLogger(__name__)

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"


def _text(element: Element) -> str:
    """Without the original document's formatting codes, which are all inline elements but <hi>."""
    inner = ((_text(child) if child.tag.endswith("hi") else "") + (child.tail or "") for child in element)
    return (element.text or "") + "".join(inner)


def _variants(unit: Element) -> dict[str, str]:
    found: dict[str, str] = {}
    for variant in unit.iterfind("{*}tuv"):
        tag, segment = variant.get(_LANGUAGE) or variant.get("lang"), variant.find("{*}seg")
        if tag and segment is not None and (text := re.sub(r"[ \t]*\r?\n[ \t]*", " ", _text(segment)).strip()):
            found.setdefault(tag.lower().replace("_", "-"), text)
    return found


def _tag_in_file(path: Path, wanted: str, tags: Iterable[str]) -> str:
    present, wanted = sorted(set(tags)), wanted.lower()
    fitting = [tag for tag in present if tag == wanted] or [
        tag for tag in present if tag.startswith(f"{wanted}-") or wanted.startswith(f"{tag}-")
    ]
    if len(fitting) != 1:
        raise InputError(
            f"{path} has {'several variants of' if fitting else 'no text in'} {wanted}. Its languages are: "
            f"{', '.join(present) or 'none'}. Choose with --lang, as in de-DE:en-GB."
        )
    return fitting[0]


def read_tmx(path: Path, languages: Sequence[str]) -> list[list[str]]:
    """For each language, its text in the units that have them all. The file names its own encoding."""
    try:
        units = [_variants(unit) for unit in ElementTree.fromstring(read_bytes(path)).iterfind(".//{*}tu")]
    except DefusedXmlException:
        raise InputError(f"{path} declares XML entities, which are not expanded. Remove its DOCTYPE.") from None
    except (ParseError, ValueError, LookupError, RecursionError) as error:
        raise InputError(f"{path} is not valid XML: {error}.") from None
    tags = [_tag_in_file(path, language, (tag for unit in units for tag in unit)) for language in languages]
    whole = [unit for unit in units if unit.keys() >= set(tags)]
    if len(whole) < len(units):
        log.warning(
            "%s: %d of %d units lack %s, and are left out.",
            path,
            len(units) - len(whole),
            len(units),
            " or ".join(tags),
        )
    return [[unit[tag] for unit in whole] for tag in tags]
