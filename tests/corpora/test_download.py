import hashlib
import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import sacrebleu

from robustbench.corpora import catalogue, published
from robustbench.text.languages import parse_pair

MTTT = {
    f"multitarget-ted/en-de/raw/ted_{split}_en-de.raw.{code}": f"{split} {code}\n"
    for split in ("train", "dev", "test1")
    for code in ("de", "en")
}


def tarball(members):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.requests.append(self.path)
            self.send_response(200 if served.body else 404)
            self.send_header("Content-Length", str(len(served.body) + served.missing))
            self.end_headers()
            self.wfile.write(served.body)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as served:
        served.body, served.missing, served.requests = b"", 0, []
        served.url = f"http://127.0.0.1:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()


def test_a_set_is_downloaded_once_with_progress(cli, server, tmp_path, monkeypatch):
    monkeypatch.setattr("robustbench.cli.terminal.SECONDS_BETWEEN_LINES", 0)
    server.body = tarball(MTTT | {"multitarget-ted/en-de/tok/unused": "x"})
    done = cli("data", "get", "mttt", "--mirror", server.url)
    assert done.status == 0
    assert "Downloading multitarget-ted.tgz: 100%" in done.err
    assert hashlib.sha256(server.body).hexdigest() in done.err
    assert catalogue.load("mttt", parse_pair("de")).sources == ("test1 de",)
    assert not list(tmp_path.rglob("unused"))
    assert cli("data", "get", "mttt", "--mirror", server.url).status == 0
    assert server.requests == ["/multitarget-ted.tgz"]


@pytest.mark.parametrize("fault", ["not found", "broken connection", "cut", "flipped bit", "web page", "incomplete"])
def test_a_failed_download_leaves_nothing(cli, server, tmp_path, fault):
    whole = tarball(MTTT)
    server.missing = 100 if fault == "broken connection" else 0
    server.body = {
        "not found": b"",
        "broken connection": whole,
        "cut": whole[:-10],
        "flipped bit": whole[:-6] + bytes([whole[-6] ^ 1]) + whole[-5:],
        "web page": b"<html>Moved</html>",
        "incomplete": tarball(dict(list(MTTT.items())[1:])),
    }[fault]
    done = cli("data", "get", "mttt", "--mirror", server.url)
    assert done.status == 1
    assert "othing was installed" in done.err
    assert list((tmp_path / "data").iterdir()) == []


def test_the_publishers_checksum_must_match(cli, server, monkeypatch):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for code in ("de", "en"):
            archive.writestr(f"robustness20-3-sets/robustness20-set3-deen.{code}", f"{code}\n")
    server.body = content.getvalue()
    refused = cli("data", "get", "mtnt", "--mirror", server.url)
    assert refused.status == 1
    assert "MD5" in refused.err
    assert not catalogue.installed("mtnt", parse_pair("de"))
    monkeypatch.setattr(sacrebleu.DATASETS["wmt20/robust/set3"], "md5", [hashlib.md5(server.body).hexdigest()])
    assert cli("data", "get", "mtnt", "--mirror", server.url).status == 0
    assert catalogue.load("mtnt", parse_pair("de")).sources == ("de",)


def test_mtnt_brings_its_tables(cli, server, monkeypatch):
    server.body = tarball({f"MTNT/{split}/{split}.fr-en.tsv": "7\tSalut\tHi\n" for split in ("train", "valid", "test")})
    monkeypatch.setattr(sacrebleu.DATASETS["mtnt1.1/test"], "md5", [hashlib.md5(server.body).hexdigest()])
    assert cli("data", "get", "mtnt", "--lang", "fr", "--mirror", server.url).status == 0
    assert catalogue.load("mtnt", parse_pair("fr")).references == (("Hi",),)


def test_the_users_files_stay_and_an_archive_stays_in_its_folder(cli, server, write, tmp_path):
    mine = write("data/multitarget-ted/notes.txt", ["mine"])
    server.body = tarball(MTTT | {"multitarget-ted/x/raw/../../../../stray": "x"})
    assert cli("data", "get", "mttt", "--mirror", server.url).status == 0
    assert mine.read_text() == "mine\n"
    assert not list(tmp_path.rglob("stray"))


def test_a_lexicon_is_checked_and_kept_as_it_is(cli, server, monkeypatch):
    server.body = b"Haus Hauss\n"
    assert cli("data", "get", "natural", "--mirror", server.url).status == 1
    monkeypatch.setitem(published.LEXICONS, "de", hashlib.sha256(server.body).hexdigest())
    assert cli("data", "get", "natural", "--mirror", server.url).status == 0
    assert cli("noise", "natural", "--p", 1, stdin="Haus").out == "Hauss"


def test_iwslt_needs_both_its_archives_before_either_is_installed(cli, server, monkeypatch, tmp_path):
    server.body = tarball(
        {f"{pair}/IWSLT17.TED.tst2016.{pair}.{pair[:2]}.xml": "<seg>x</seg>" for pair in ("de-en", "en-de")}
    )
    known, right = sacrebleu.DATASETS["iwslt17"], hashlib.md5(server.body).hexdigest()
    monkeypatch.setattr(known, "md5", [right if url.endswith("en-de.tgz") else "0" * 32 for url in known.data])
    assert cli("data", "get", "iwslt", "--mirror", server.url).status == 1
    assert list((tmp_path / "data").iterdir()) == []
    monkeypatch.setattr(known, "md5", [right] * len(known.data))
    assert cli("data", "get", "iwslt", "--mirror", server.url).status == 0
    assert catalogue.installed("iwslt", parse_pair("de"))


def test_a_set_of_sacrebleus_is_read_by_its_name_with_all_its_references(cli, server, monkeypatch):
    known = sacrebleu.DATASETS["wmt17/tworefs"]
    texts = dict(zip(known.langpairs["en-fi"], ("Hello &amp; bye", "Hei", "Moi"), strict=True))
    server.body = tarball(
        {
            name: f'<doc docid="1" genre="news" origlang="en">\n<seg id="1">{text}</seg>\n</doc>\n'
            for name, text in texts.items()
        }
    )
    assert "robustbench data get wmt17/tworefs" in cli("run", "--dataset", "wmt17/tworefs", "--lang", "en-fi").err
    monkeypatch.setattr(known, "md5", [hashlib.md5(server.body).hexdigest()])
    assert cli("data", "get", "wmt17/tworefs", "--lang", "en-fi", "--mirror", server.url).status == 0
    corpus = catalogue.load("wmt17/tworefs", parse_pair("en-fi"))
    assert corpus.sources == ("Hello &amp; bye",)
    assert corpus.references == (("Hei",), ("Moi",))
    assert "wmt17/tworefs: sacrebleu's" in cli("data", "list").out
