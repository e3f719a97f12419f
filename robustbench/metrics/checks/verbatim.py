"""Spans that must come through a translation as they are: placeholders, markup, addresses and emoji."""

from collections import Counter
from functools import lru_cache

import regex

from robustbench.metrics.base import Output
from robustbench.metrics.checks.base import LightCheck
from robustbench.text.spans import find_spans

_TRANSLATABLE = regex.compile(r"""\b(alt|title|placeholder|label)\s*=\s*(?:"[^"]*"|'[^']*')""")
_TAG = regex.compile(r"<(/?)([^\s/>]+)")


@lru_cache(maxsize=2**16)
def _texts(text: str, kind: str) -> tuple[str, ...]:
    return tuple(text[start:end] for start, end in find_spans(text, kind))


def intact_spans(output: Output, kind: str) -> list[str]:
    """The clean source's spans of one kind, without those that the noise changed."""
    spans = _texts(output.source, kind)
    if not spans or output.noisy_source == output.source:
        return list(spans)
    return list((Counter(spans) & Counter(_texts(output.noisy_source, kind))).elements())


class SpanCheck(LightCheck):
    """Fails an output that has a span less often than the source has."""

    kind: str

    def fails(self, output: Output) -> bool | None:
        wanted = self.wanted(output)
        return self.is_missing(wanted, output) if wanted else None

    def wanted(self, output: Output) -> list[str]:
        return intact_spans(output, self.kind)

    def is_missing(self, wanted: list[str], output: Output) -> bool:
        return not Counter(map(self.normalise, wanted)) <= Counter(map(self.normalise, _texts(output.text, self.kind)))

    def normalise(self, span: str) -> str:
        """Removes the differences that do no harm."""
        return span


class Placeholder(SpanCheck):
    """A placeholder of the source, such as {name} or %s, is missing or changed."""

    title = "Placeholders lost or changed"
    kind = "placeholders"

    def wanted(self, output: Output) -> list[str]:
        spans = super().wanted(output)
        # Turkish writes five per cent as %5.
        return [span for span in spans if not span[1:].isdigit()] if self.pair.source.base == "tr" else spans


class Markup(SpanCheck):
    """A tag of the source, such as <b>, is missing or changed, or is closed before it is opened."""

    title = "Markup lost or changed"
    kind = "markup"

    def is_missing(self, wanted: list[str], output: Output) -> bool:
        # "&amp;" may be translated as "&" or "and", but must not be torn into "& amp;".
        entities = {span for span in wanted if span.startswith("&")}
        if any(
            regex.search(rf"(?<![&\w]){entity[1:-1]} ?;|&{entity[1:-1]}\b(?!;)", output.text) for entity in entities
        ):
            return True
        if super().is_missing([span for span in wanted if span not in entities], output):
            return True
        whole = len(wanted) == len(_texts(output.source, self.kind))
        return whole and _stray_closings(output.text) > _stray_closings(output.source)

    def normalise(self, span: str) -> str:
        return " ".join(_TRANSLATABLE.sub(r"\1", span).split()).replace(" />", "/>").replace("'", '"')


def _stray_closings(text: str) -> int:
    """How many closing tags have no opening tag before them."""
    opened: Counter[str] = Counter()
    stray = 0
    for tag in filter(None, map(_TAG.match, _texts(text, "markup"))):
        closing, name = tag.groups()
        if not closing:
            opened[name] += 1
        elif opened[name]:
            opened[name] -= 1
        else:
            stray += 1
    return stray


class Url(SpanCheck):
    """A web address, e-mail address, @mention or #hashtag of the source is missing or changed."""

    title = "Addresses, mentions or hashtags lost or changed"
    kind = "urls"

    def normalise(self, span: str) -> str:
        """Only the path of a web address is case-sensitive."""
        head, slash, path = span.replace("://", ":", 1).partition("/")
        return head.lower() + slash + path


class Emoji(SpanCheck):
    """An emoji of the source is missing or changed."""

    title = "Emoji lost or changed"
    kind = "emoji"

    def is_missing(self, wanted: list[str], output: Output) -> bool:
        """A row of one emoji may come out shorter."""
        return super().is_missing(list(set(map(self.normalise, wanted))), output)

    def normalise(self, span: str) -> str:
        return span.replace("\ufe0f", "")
