import gzip
import tarfile

import pytest

from robustbench.corpora import catalogue
from robustbench.errors import InputError
from robustbench.text.languages import parse_pair


def xml(*segments):
    return [
        "<mteval><doc>",
        "<title>No segment</title>",
        *(f'<seg id="{n}"> {text} </seg>' for n, text in enumerate(segments)),
        "</doc></mteval>",
    ]


def load(spec, lang):
    corpus = catalogue.load(spec, parse_pair(lang))
    return list(zip(corpus.sources, corpus.references[0], strict=True))


def pack(archive, *paths):
    with tarfile.open(archive, "w:gz") as tar:
        for path in paths:
            tar.add(path, f"{path.parent.name}/{path.name}")


def test_iwslt_xml_is_read_both_ways_with_entities_and_bare_ampersands(write):
    write("data/iwslt/cs-en/IWSLT16.TED.tst2013.cs-en.cs.xml", xml("A &amp; B", "R&D &copy"))
    write("data/iwslt/cs-en/IWSLT16.TED.tst2013.cs-en.en.xml", xml("a &lt; b", "two\nlines"))
    assert load("iwslt:tst2013", "cs") == [("A & B", "a < b"), ("R&D &copy", "two lines")]
    assert load("iwslt:tst2013", "en-cs")[0] == ("a < b", "A & B")


def test_an_iwslt_reference_is_taken_from_the_opposite_archive(write, tmp_path):
    folder = write("data/iwslt/README", []).parent
    pack(folder / "de-en.tgz", write("de-en/IWSLT17.TED.tst2016.de-en.de.xml", xml("Hallo")))
    with pytest.raises(InputError, match="robustbench data get iwslt --lang de-en"):
        load("iwslt", "de")
    pack(folder / "en-de.tgz", write("en-de/IWSLT17.TED.tst2016.en-de.en.xml", xml("Hello")))
    assert load("iwslt", "de") == [("Hallo", "Hello")]
    (folder / "en-de.tgz").write_bytes(b"cut")
    with pytest.raises(InputError, match="damaged"):
        load("iwslt", "de")


def test_train_tags_lose_their_metadata_and_keep_their_text(write):
    write(
        "data/iwslt/de-en/train.tags.de-en.de",
        ["<url>http://x</url>", "<talkid>1</talkid>", " Danke. ", "<3 dich", "</doc>"],
    )
    write("data/iwslt/de-en/train.tags.de-en.en", ['<doc docid="1">', "<title>T</title>", "Thanks.", "<3 you"])
    assert load("iwslt:train", "de") == [("Danke.", "Thanks."), ("<3 dich", "<3 you")]


def test_wmt20_is_read_from_the_publishers_archive(write):
    sides = [
        write(f"sgm/newstest2020-zhen-{name}.sgm", xml(text))
        for name, text in (("src.zh", "你好"), ("ref.en", "Hello"))
    ]
    pack(write("data/wmt20/test.tgz", []), *sides)
    assert load("wmt20", "zh") == [("你好", "Hello")]


def test_wmt_training_tables_take_their_column_order_from_their_names(write):
    folder = write("data/wmt20/train/zh-en/news-commentary-v15.en-zh.tsv", ["One\t一", ""]).parent
    (folder / "WikiMatrix.v1.en-zh.langid.tsv.gz").write_bytes(gzip.compress("1.2\tTwo\t二\ten\tzh\n".encode()))
    write("data/wmt20/train/zh-en/wikititles-v2.zh-en.tsv", ["三\tThree"])
    assert set(load("wmt20:train", "zh")) == {("一", "One"), ("", ""), ("二", "Two"), ("三", "Three")}
    write("data/wmt20/train/zh-en/mine.tsv", ["a\tb"])
    with pytest.raises(InputError, match="order of its columns"):
        load("wmt20:train", "zh")


@pytest.mark.parametrize(
    ("spec", "lang", "count"),
    [
        ("iwslt:tst2013", "fr", 1026),
        ("iwslt:tst2014", "en-fr", 1305),
        ("iwslt", "de", 1133),
        ("wmt20", "de", 785),
        ("wmt20", "zh", 2000),
    ],
)
def test_real_campaign_sets_have_their_size(real_data, spec, lang, count):
    assert len(load(spec, lang)) == count
