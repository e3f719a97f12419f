import sys
from pathlib import Path

WORDS = """
from robustbench.nmt.embedders.units import WordEmbedder

class Words(WordEmbedder):
    def encode(self, text):
        return super().encode({text})
"""


def test_editing_a_plug_in_embedder_gives_new_translations(cli, toy, write, tmp_path, monkeypatch, no_report):
    def install(text):
        write("site/my_words.py", [WORDS.format(text=text)])
        monkeypatch.delitem(sys.modules, "my_words", raising=False)

    def outputs():
        text = ["--lang", "de", "--src", write("a.de", toy.sources), "--ref", write("a.en", toy.targets)]
        done = cli("run", "--system", "mine", *text, "--noise", "none", "--out", "run")
        assert done.status == 0, done.err
        return Path("run/outputs/mine/clean.txt").read_text()

    install("text")
    write("site/mine-1.dist-info/METADATA", ["Name: mine"])
    write("site/mine-1.dist-info/entry_points.txt", ["[robustbench.embedders]", "mine = my_words:Words"])
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert cli("train", toy.recipe("mine", tmp_path / "mine.toml"), "--data", toy.data, "--steps", 60).status == 0
    before = outputs()

    install("text.split()[0]")

    assert outputs() != before
    assert Path("run.1/outputs/mine/clean.txt").read_text() == before
