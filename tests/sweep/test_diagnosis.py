import pandas as pd
import pytest
import sacrebleu

import robustbench


def test_each_fault_is_counted_in_its_condition(write, no_report):
    outputs = {
        "leer": "",
        "Kopie": "Kopie",
        "Kreis": "go on " * 4,
        "lang": "abcdefghijklmnopqrstuvwxyz" * 2,
        "gut": "ok",
    }
    source, reference = write("a.de", outputs), write("a.en", ["a word"] * 5)
    result = robustbench.run(
        lambda lines: [outputs.get(line, "") for line in lines], "insert", src=source, ref=reference, lang="de", p=1
    )
    table = pd.read_csv(result.path / "diagnosis.csv")[["noised_share", "empty", "copied", "looping", "too_long"]]
    assert table.to_numpy().tolist() == [[0, 0.2, 0.2, 0.2, 0.2], [1, 1, 0, 0, 0]]


def test_a_native_model_reports_its_growth_and_unknown_characters(toy, write, no_report):
    source, reference = write("a.de", toy.sources[:5]), write("a.en", toy.targets[:5])
    result = robustbench.run(f"model:{toy.model('bpe')}", "fullwidth", src=source, ref=reference, lang="de", p=1)
    clean, noisy = pd.read_csv(result.path / "diagnosis.csv").itertuples()
    text = (result.path / "sources/fullwidth.p1.0.seed0.txt").read_text().replace("\n", "")
    assert clean.growth == 1
    assert clean.unknown == 0
    assert noisy.growth > 1
    assert noisy.unknown == pytest.approx(sum(ord(each) > 0xFF00 for each in text) / len(text), abs=1e-5)


def test_scores_by_length_are_those_of_each_group_alone(write, no_report):
    lines = ["eins zwei", "drei vier fünf", "a b c d e f g", "h i j k l m n o"]
    source, reference = write("a.de", lines), write("a.en", ["EINS", "VIER", "A B C D E", "H I J K L M N O"])
    result = robustbench.run(
        lambda each: map(str.upper, each), "none", src=source, ref=reference, lang="de", metric="chrf"
    )
    table = pd.read_csv(result.path / "lengths.csv")
    assert table[["shortest", "longest", "segments"]].to_numpy().tolist() == [[0, 5, 2], [6, 10, 2]]
    assert table.clean[0] == pytest.approx(
        sacrebleu.corpus_chrf(["EINS ZWEI", "DREI VIER FÜNF"], [["EINS", "VIER"]]).score
    )


def test_the_segment_that_one_edit_ruins_is_named_first(write, no_report):
    from robustbench.store.run_directory import RunDirectory

    lines = [f"Satz Nummer {word} ist hier {number}" for number, word in enumerate(["eins", "zwei", "drei", "vier"])]

    def touchy(texts):
        return ["?" if text.endswith("2") and text not in lines else text.upper() for text in texts]

    source, reference = write("a.de", lines), write("a.en", map(str.upper, lines))
    result = robustbench.run(touchy, "swap", src=source, ref=reference, lang="de", metric="chrf")
    assert RunDirectory(result.path).read_examples("fragile")[0].line == 3
