"""Subtitles in SubRip's format."""

import io
import re

from pysubs2 import SSAFile

from robustbench.corpora.readers.base import Code, Contents, InputFile, render
from robustbench.errors import InputError

_FORMATTING = re.compile(r"(</?(?:[bius]|br|font)\b[^<>]*>|\{\\[^{}]*\})", re.IGNORECASE)  # such as <i> and {\an8}
# Ruby is a small reading above a word. The word is text, and the reading is not.
_RUBY = re.compile(r"<r[tp]\b[^<>]*>[^<]*(?:</r[tp]>)?|</?(?:ruby|rb|rtc)\b[^<>]*>", re.IGNORECASE)


class Srt:
    """SubRip subtitles. Each subtitle is a segment."""

    def read(self, file: InputFile) -> Contents:
        # pysubs2 takes a last line of digits for the number of the next subtitle, so the last subtitle gets one too.
        text = io.StringIO(f"{file.text()}\n\n0\n", newline=None)
        subtitles = SSAFile.from_file(text, format_="srt", keep_html_tags=True)
        if not subtitles:
            raise InputError(f"{file} has no subtitles. Each needs a line such as 00:00:01,000 --> 00:00:02,500.")
        sources = []
        for number, subtitle in enumerate(subtitles, start=1):
            if re.search(r"\d:\d\d.*-->|-->.*\d:\d\d", subtitle.text):  # pysubs2 takes a damaged line of times for text
                raise InputError(
                    f"{file}: the times after subtitle {number} are not like 00:00:01,000 --> 00:00:02,500."
                )
            parts = _FORMATTING.split(_RUBY.sub("", subtitle.text).replace("\\N", "\n"))
            sources += render([[Code(part) if place % 2 else part for place, part in enumerate(parts)]])
        # Two languages are often timed a little differently, so the times cannot serve as ids.
        return Contents(sources)
