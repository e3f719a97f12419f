import pytest
from PIL import Image

from robustbench.corpora import catalogue
from robustbench.corpora.corpus import Corpus
from robustbench.nmt.rendering import Renderer
from robustbench.noisers.apply import Noise
from robustbench.specs.grammar import parse_specs
from robustbench.suites.representations import analyse, open_embedders
from robustbench.text.languages import parse_pair

PAIR = parse_pair("de")


def measure(lines, sources="", noise=""):
    embedders = open_embedders([], parse_specs(sources) if sources else [], PAIR, [])
    noises = [Noise.parse(noise, PAIR.source)] if noise else []
    measured = analyse(Corpus("text", tuple(lines), ()), PAIR, embedders, noises, [1], 0)
    return {(each.system, each.noise, each.measure): each.value for each in measured}


def test_lengths_and_their_growth_are_counted_in_each_embedders_units():
    found = measure(["Tür zu.", "Ja"], "char,byte,word", "insert")
    assert [found[name, "clean", "length"] for name in ("char", "byte", "word")] == [4.5, 5, 2]
    assert found["char", "insert", "growth"] == pytest.approx(12 / 9)


def test_pixel_density_is_the_mean_darkness_of_the_line():
    pixels, found = Renderer(11).render("Guten Tag").pixels, measure(["Guten Tag"], "visual,font_size=11,label=v")
    assert found["v", "clean", "density"] == pytest.approx(pixels.mean() / 255)
    assert found["v", "clean", "inked"] == pytest.approx((pixels > 0).mean())


def test_edits_are_sorted_into_karpukhins_kinds(write):
    lexicon = write("lexicon", ["alle ale", "Tal Taal", "für fur", "nicht nihct", "viel fiehl"])
    found = measure(["alle Tal für nicht viel so so so"], noise=f"natural:{lexicon},label=n")
    assert found["", "n", "noised_share"] == 5 / 8
    assert [found["", "n", kind] for kind in ("delete", "insert", "substitute", "swap", "other")] == [0.2] * 5


def test_natural_noise_changes_about_the_papers_share_of_tst2016(real_data):
    found = measure(catalogue.load("iwslt:tst2016", PAIR).sources, noise="natural")
    assert found["", "natural", "noised_share"] == pytest.approx(0.3936, abs=0.02)


def test_the_analyse_command_prints_a_table_for_the_users_text(cli, write):
    out = cli("analyse", "--src", write("a.de", ["eins zwei"]), "--source", "char", "--noise", "delete").out
    assert [line.split()[-1] for line in out.splitlines() if "length" in line] == ["9.0", "0.78"]


def test_real_noise_is_analysed_against_the_corrected_text(cli, write):
    files = ["--src", write("clean.de", ["eins zwei drei vier"]), "--noisy", write("noisy.de", ["eins zwi drei vier"])]
    done = cli("analyse", *files, "--source", "char", "--noise", "real")
    rows = [" ".join(line.split()) for line in done.out.splitlines()]
    assert "real tokens changed 25.0%" in rows
    assert "real edits that delete one character 100.0%" in rows
    assert "char real growth in length 0.95" in rows


def test_a_set_with_real_noise_is_analysed_by_its_name(cli, write):
    write("data/RoCS-MT/src/RoCS-MT.src.norm-manseg.en", ["see you"])
    write("data/RoCS-MT/src/RoCS-MT.src.raw-manseg.en", ["see u"])
    write("data/RoCS-MT/ref/RoCS-MT.ref.de", ["bis bald"])
    done = cli("analyse", "--dataset", "rocs-mt", "--source", "char", "--noise", "real")
    assert "real tokens changed 50.0%" in " ".join(done.out.split())


def test_pixels_of_a_script_that_no_font_has_come_with_a_warning(cli, write):
    done = cli("analyse", "--src", write("a.am", ["ሰላም ለዓለም"]), "--lang", "am", "--source", "visual")
    assert "lack 100% of the characters" in done.err
    assert "characters that the fonts lack 100.0%" in " ".join(done.out.split())
    assert "lack" not in cli("analyse", "--src", write("a.de", ["Hallo Welt"]), "--source", "visual").err


def test_inspect_shows_pieces_and_draws_clean_above_noisy(cli, toy, tmp_path):
    done = cli(
        "inspect", "eins zwei", "--system", f"model:{toy.model('bpe')}", "--source", "char,visual", "--noise", "l33t"
    )
    assert "clean (2): ▁eins ▁zwei" in done.out
    assert "noisy (9): 3 1 n 5 ▁ 2 w 3 1" in done.out
    picture = Image.open(tmp_path / "inspect.png")
    width, half = picture.width, picture.height // 2
    assert picture.crop((0, 0, width, half)).tobytes() != picture.crop((0, half, width, 2 * half)).tobytes()


def test_inspect_needs_no_model(cli, tmp_path):
    assert cli("inspect", "كتاب 25", "--lang", "ar", "--noise", "harakat").status == 0
    assert (tmp_path / "inspect.png").exists()
