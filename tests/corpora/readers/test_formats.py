"""The formats of translation tools and evaluation campaigns. All sample text is model-written."""

from pathlib import Path

import pytest

from robustbench.corpora.readers.base import Columns, Contents
from robustbench.corpora.user_files import read_user_corpus, read_versions
from robustbench.errors import InputError, RobustbenchError
from robustbench.text.languages import Language, parse_pair

ENGLISH, GERMAN = ("Open the door", "Salt & pepper"), ("Öffne die Tür", "Salz & Pfeffer")


def xliff1(units, languages='source-language="en-US" target-language="de"'):
    body = f"<file {languages}><body>{units}</body></file>"
    return f'<?xml version="1.0"?><xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">{body}</xliff>'


def unit(source, target, attributes="", state=""):
    return f"<trans-unit {attributes}><source>{source}</source><target {state}>{target}</target></trans-unit>"


def xliff2(units):
    namespace = 'xmlns="urn:oasis:names:tc:xliff:document:2.0"'
    return f'<xliff {namespace} version="2.1" srcLang="en" trgLang="de"><file id="f">{units}</file></xliff>'


def tmx(**texts):
    versions = "".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in texts.items())
    return f"<tmx><body><tu>{versions}</tu></body></tmx>"


def pair(number, text, attributes):
    return f'<bpt i="{number}" {attributes}>&lt;a&gt;</bpt>{text}<ept i="{number}">&lt;/a&gt;</ept>'


def po(entries, language="de", more=""):
    return f'msgid ""\nmsgstr ""\n"Language: {language}\\n"\n{more}\n{entries}'


def sgml(kind, *documents):
    body = "".join(
        f'<DOC docid="{name}" sysid="{system}">\n<p>\n<seg id="1">{text}</seg>\n</p>\n</DOC>\n'
        for name, system, text in documents
    )
    return f'<{kind} setid="t" srclang="any">\n{body}</{kind}>\n'


def srt(first, second):
    return f"1\r\n00:00:01,000 --> 00:00:02,000\r\n{first}\r\n\r\n2\r\n00:00:03,000 --> 00:00:04,000\r\n{second}\r\n"


def read(content, name, lang="en-de", references=()):
    paths = [Path(name), *(Path(f"reference{number}{Path(name).suffix}") for number in range(len(references)))]
    for path, text in zip(paths, [content, *references], strict=True):
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_user_corpus(paths[0], paths[1:], None, Columns(), parse_pair(lang), "utf-8")


DOOR, SALT = unit("Open the door", "Öffne die Tür", 'id="1"'), unit("Salt &amp; pepper", "Salz &amp; Pfeffer", 'id="2"')
COPY = "<segment><source>New</source><target>New</target></segment>"
MESSAGES = '#: a.c:1\nmsgid "Open the door"\nmsgstr ""\n"Öffne "\n"die Tür"\n\n'
MESSAGES += 'msgid "Salt & pepper"\nmsgstr "Salz & Pfeffer"\n'
BILINGUAL = {
    "a.xlf": xliff1(f"<group>{DOOR}</group>{SALT}"),
    "trados.sdlxliff": xliff1(
        '<trans-unit id="1"><source>Open the door Salt &amp; pepper</source><seg-source><g id="9">'
        '<mrk mtype="seg" mid="1">Open the door</mrk> <mrk mtype="seg" mid="2">Salt &amp; pepper</mrk></g></seg-source>'
        '<target><g id="9"><mrk mtype="seg" mid="1">Öffne <mrk mtype="x-sdl-deleted">das </mrk>die Tür</mrk> '
        '<mrk mtype="seg" mid="2">Salz &amp; Pfeffer</mrk></g></target>'
        "<alt-trans><target>Mach auf</target></alt-trans></trans-unit>"
        f'<group translate="no">{unit("ACME", "ACME")}</group>{unit("<x/>", "<x/>")}'
    ),
    "a.xliff": xliff2(
        '<unit id="1"><notes><note>A hint</note></notes>'
        '<segment><source>Open the <mrk id="m" type="term">door</mrk></source>'
        "<target>Öffne\n   die Tür</target></segment>"
        "<ignorable><source> </source></ignorable>"
        "<segment><source>Salt &amp; pepper</source><target><![CDATA[Salz & Pfeffer]]></target></segment></unit>"
    ),
    "a.po": po(f'{MESSAGES}\n#~ msgid "Old"\n#~ msgstr "Alt"\n'),
    "windows.po": b"\xef\xbb\xbf" + po(MESSAGES, "de_DE").replace("\n", "\r\n").encode(),
    "latin.po": po(MESSAGES, more='"Content-Type: text/plain; charset=ISO-8859-1\\n"\n').encode("latin-1"),
    "escaped.po": po(MESSAGES.replace("Ö", r"\303\226").replace("ü", r"\xc3\xbc").replace("a.c", r"a\377.c")),
    "wmt.xml": '<?xml version="1.0"?><dataset id="t"><collection><doc id="d"><src lang="en"><p>'
    '<seg id="1">Open the door</seg><seg id="2">Salt &amp; pepper</seg></p></src><ref lang="de" translator="A"><p>'
    '<seg id="2">Salz &amp; Pfeffer</seg><seg id="1">Öffne die Tür</seg></p></ref>'
    '<hyp lang="de" system="s"><p><seg id="1">Tür auf</seg></p></hyp></doc></collection></dataset>',
    "xliff.xml": xliff1(DOOR + SALT).encode("utf-16"),
    "po-by-its-content.txt": po(MESSAGES),
}


@pytest.mark.parametrize("name", BILINGUAL)
def test_a_bilingual_file_gives_its_segments_in_both_directions(name):
    forward, backward = read(BILINGUAL[name], name), read(BILINGUAL[name], name, "de-en")
    assert forward.sources == backward.references[0] == ENGLISH
    assert forward.references[0] == backward.sources == GERMAN
    assert forward.warnings == ()
    assert list(read_versions(name, None, None, None, Language("de"), "utf-8")[0]) == list(GERMAN)
    assert list(read_versions(name, None, None, None, Language("en"), "utf-8")[0]) == list(ENGLISH)
    with pytest.raises(InputError, match="but --lang is en-fr"):
        read(BILINGUAL[name], name, "en-fr")


@pytest.mark.parametrize(
    ("name", "source", "reference"),
    [
        ("a.srt", srt("Open\r\nthe door", ENGLISH[1]), srt(*GERMAN)),
        (
            "a.sgm",
            sgml("srcset", ("a", "", ENGLISH[0]), ("b", "", ENGLISH[1])),
            sgml("refset", ("b", "ref", "Salz &amp; Pfeffer"), ("a", "ref", GERMAN[0])),
        ),
        ("a.pot", po('msgid "Open the door"\nmsgstr ""\n\nmsgid "Salt & pepper"\nmsgstr ""\n', ""), po(MESSAGES)),
        ("a.xlf", xliff1(DOOR + SALT), xliff1(SALT + DOOR)),
    ],
)
def test_two_files_are_aligned_by_their_ids_or_else_in_order(name, source, reference):
    corpus = read(source, name, references=[reference])
    assert corpus.sources == ENGLISH
    assert corpus.references == (GERMAN,)
    assert corpus.warnings == ()


def test_each_translator_in_an_sgml_file_is_a_reference():
    reference = sgml("refset", ("a", "A", "Öffne die Tür"), ("a", "B", "Mach die Tür auf"))
    corpus = read(sgml("srcset", ("a", "", ENGLISH[0])), "a.sgm", references=[reference])
    assert corpus.references == (("Öffne die Tür",), ("Mach die Tür auf",))


@pytest.mark.parametrize(
    ("name", "content", "source", "reference"),
    [
        (
            "a.tmx",
            tmx(en='First line<ph>&lt;br/&gt;</ph>second <g id="1">line</g>', de="Eins"),
            "First line {1} second {2} line {3}",
            "Eins",
        ),
        (
            "a.tmx",
            tmx(en='<hi>See</hi> <ph x="1">&lt;img alt="<sub>a map</sub>"&gt;</ph>.', de='<ph x="1"/>Karte'),
            "See {1} a map {2}.",
            "{1} Karte",
        ),
        *(
            (
                "a.tmx",
                tmx(
                    en=f"{pair(1, 'red', first)} {pair(2, 'car', second)}",
                    de=f"{pair(2, 'Auto', second)} {pair(1, 'rot', first)}",
                ),
                "{1} red {2} {3} car {4}",
                "{3} Auto {4} {1} rot {2}",
            )
            for first, second in (('x="1"', 'x="2"'), ("", ""))
        ),
        (
            "a.xlf",
            xliff1(unit('From <x id="a"/> to <x id="b"/>, {1}', 'Nach <x id="b"/> von <x id="a"/>, {1}')),
            "From {2} to {3}, {1}",
            "Nach {3} von {2}, {1}",
        ),
        (
            "a.xlf",
            xliff2(
                '<unit><segment><source><pc id="1">Save</pc><cp hex="A9"/></source>'
                '<target>中<ph id="2"/>文</target></segment></unit>'
            ),
            "{1} Save {2}©",
            "中{3}文",
        ),
    ],
)
def test_inline_codes_become_placeholders_that_match_across_languages(name, content, source, reference):
    corpus = read(content, name)
    assert corpus.sources == (source,)
    assert corpus.references == ((reference,),)


def test_formatting_in_subtitles_becomes_placeholders():
    assert read(srt("{\\an8}<i>Wait</i>!", "1984"), "a.srt").sources == ("{1}{2} Wait {3}!", "1984")


def test_a_subtitle_loses_its_ruby_and_keeps_a_last_number():
    content = srt("<ruby>明日<rp>(</rp><rt>あした</rt><rp>)</rp></ruby>は晴れるでしょう。", "部屋\r\n101")
    assert read(content, "a.srt", "ja").sources == ("明日は晴れるでしょう。", "部屋 101")


def test_an_escaped_backslash_in_a_po_file_starts_no_other_escape():
    assert read(po(r'msgid "C:\\101 \101\042"' + '\nmsgstr ""\n'), "a.po").sources == (r'C:\101 A"',)


@pytest.mark.parametrize(
    ("name", "content", "left_out"),
    [
        ("a.xlf", xliff1(DOOR + SALT + unit("New", "New", state='state="new"') + unit("Later", "")), "2 of 4"),
        (
            "a.xlf",
            xliff1(
                unit(ENGLISH[0], GERMAN[0], state='state="final" state-qualifier="fuzzy-match"')
                + SALT
                + unit("New", "Nun", state='state-qualifier="fuzzy-match"')
                + unit("Later", "Letzter", state='state="needs-review-translation" state-qualifier="mt-suggestion"')
            ),
            "2 of 4",
        ),
        ("a.xlf", BILINGUAL["a.xliff"].replace("<ignorable>", f"{COPY}<ignorable>"), "1 of 3"),
        ("a.po", po(f'{MESSAGES}\n#, fuzzy\nmsgid "New"\nmsgstr "Nun"\n\nmsgid "Later"\nmsgstr ""\n'), "2 of 4"),
    ],
)
def test_untranslated_segments_are_left_out_and_counted(name, content, left_out):
    corpus = read(content, name)
    assert corpus.sources == ENGLISH
    assert left_out in corpus.warnings[0]


def test_a_file_without_any_translation_has_no_reference():
    corpus = read(xliff1(unit("Open the door", "")), "a.xlf")
    assert corpus.sources == ENGLISH[:1]
    assert corpus.references == ()


def test_plural_forms_follow_the_rule_in_the_header():
    rule = '"Plural-Forms: nplurals=3; plural=(n==0 ? 0 : n==1 ? 1 : 2);\\n"\n'
    entry = 'msgid "a day"\nmsgid_plural "%d days"\nmsgstr[0] "kein Tag"\nmsgstr[1] "ein Tag"\nmsgstr[2] "%d Tage"\n'
    corpus = read(po(entry, more=rule), "a.po")
    assert corpus.sources == ("a day", "%d days")
    assert corpus.references == (("ein Tag", "%d Tage"),)


def test_a_guess_at_the_language_of_po_messages_gives_a_warning():
    assert "taken to be fr" in read(po(MESSAGES), "a.po", "de-fr").warnings[0]


def test_only_the_parts_of_an_xliff_file_for_the_pair_are_read():
    french = f'<file source-language="en" target-language="fr"><body>{unit("Yes", "Oui")}</body></file>'
    corpus = read(xliff1(DOOR).replace("<file ", f"{french}<file "), "a.xlf")
    assert corpus.references == (GERMAN[:1],)
    assert "1 of its 2" in corpus.warnings[0]


@pytest.mark.parametrize(("lang", "expected"), [("en:pt-BR", "ônibus"), ("en:pt-PT", "autocarro")])
def test_two_variants_of_a_language_in_one_file_are_not_mixed(lang, expected):
    files = "".join(
        f'<file source-language="en" target-language="{tag}"><body>{unit("bus", text)}</body></file>'
        for tag, text in (("pt-BR", "ônibus"), ("pt-PT", "autocarro"))
    )
    assert read(f"<xliff>{files}</xliff>", "a.xlf", lang).references == ((expected,),)


def test_a_file_that_states_another_script_gives_a_warning():
    content = xliff1(unit("Door", "門"), 'source-language="en-US" target-language="zh-TW"')
    assert "zh-TW, which uses another script than zh" in read(content, "a.xlf", "en-zh").warnings[0]
    assert read(content, "a.xlf", "zh-Hant").warnings == ()


def test_a_tmx_file_states_its_encoding_and_counts_the_units_that_lack_a_language():
    text = tmx(en="Tea", ja="お茶").replace("</body>", '<tu><tuv xml:lang="en"><seg>Milk</seg></tuv></tu></body>')
    corpus = read(f'<?xml version="1.0" encoding="Shift_JIS"?>{text}'.encode("shift_jis"), "a.tmx", "ja")
    assert corpus.sources == ("お茶",)
    assert "1 of 2 units lack" in corpus.warnings[0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{"title": "Hello"}', "a JSON document"),
        ("a.en", '[\n{"title": "Hello"}\n]', "a JSON document"),
        ("strings.xml", '<resources><string name="a">Hello</string></resources>', "an XML file that is not"),
        ("a.resw", '<root>\n<data name="a"><value>Hello</value></data>\n</root>', "an XML file that is not"),
        ("a.conllu", "1\tHello\thello\tINTJ", "a CoNLL table"),
        ("a.txt", "<!DOCTYPE html>\n<p>Hello</p>", "an HTML page"),
        ("a.txt", "WEBVTT\n\n00:01.000 --> 00:02.000\nHello", "a WebVTT"),
        ("a.docx", "PK\x03\x04", "an office document"),
        ("a.yml", "title: Hello", "a YAML file"),
        ("a.xlf", "<resources/>", "not XLIFF"),
        ("a.xlf", xliff1(DOOR)[:-9], "not valid XML"),
        ("a.po", po('msgid "Open\nHello'), "not a valid PO file"),
        ("a.srt", "Hello", "no subtitles"),
        ("a.srt", srt("Hello", "Bye").replace("00:00:04,000", "4"), "times after subtitle 1"),
        ("a.sgm", '<doc>\n<seg id="1">Hello\n<seg id="2">Bye</seg>', "line 2: a <seg> has no </seg>"),
    ],
)
def test_a_damaged_file_or_one_of_another_kind_is_refused_by_name(name, content, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


@pytest.mark.parametrize("line", ["<b>Hello</b> you", '["Laughter"] Hello', "{name} is here", "# 1 in town", "12"])
def test_text_that_starts_like_markup_is_still_text(line):
    assert read(f"{line}\nBye\n", "a.txt").sources == (line, "Bye")


def test_a_single_line_of_text_inside_tags_is_text():
    assert read("<p>Hello <b>you</b></p>", "a.txt").sources == ("<p>Hello <b>you</b></p>",)


@pytest.mark.parametrize(
    ("text", "advice"), [("Yes\tJa\nNo\tNein", "give their numbers"), ("Yes ||| Ja\nNo ||| Nein", "in two")]
)
def test_a_table_that_is_named_like_plain_text_is_not_read_as_lines(text, advice):
    with pytest.raises(InputError, match=advice):
        read(text, "a.txt")


@pytest.mark.parametrize("lines", [("English, please.", "Yes, gladly"), ("One\ttwo", "Three", "Four\t")])
def test_text_with_commas_or_a_few_tabs_is_still_text(lines):
    assert read("\n".join(lines), "a.txt").sources == lines


def test_an_ending_that_is_the_languages_code_means_plain_text():
    assert read("مرحبا\n", "test.arb", "arb:en").sources == ("مرحبا",)


class Arrows:
    def read(self, file):
        rows = [line.split(" => ") for line in file.lines()]
        return Contents([row[0] for row in rows], [[row[1] for row in rows if len(row) > 1]])


def test_another_packages_reader_is_found_by_the_files_ending(write, tmp_path, monkeypatch):
    write("site/arrows-1.dist-info/METADATA", ["Metadata-Version: 2.1", "Name: arrows", "Version: 1"])
    write("site/arrows-1.dist-info/entry_points.txt", ["[robustbench.readers]", f"arrows = {__name__}:Arrows"])
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert read("Yes => Ja", "a.arrows").references == (("Ja",),)
    with pytest.raises(RobustbenchError, match="different lengths"):
        read("Yes => Ja\nNo", "a.arrows")
