import shutil
from pathlib import Path

import pytest

from robustbench.nmt.folder import load_model


@pytest.fixture
def train(cli, toy):
    shutil.copytree(toy.model("bpe"), "model")
    shutil.copytree(toy.data, "model/data")
    recipe = toy.recipe("char", Path("char.toml"))
    return lambda: cli("train", recipe, "--data", "model/data", "--steps", 1, "--out", "model", "--overwrite")


@pytest.mark.parametrize("from_an_earlier_release", [False, True])
def test_overwriting_replaces_the_models_own_files_and_no_others(train, write, from_an_earlier_release):
    if from_an_earlier_release:
        Path("model/.training.json.sha256").unlink()
    mine = [write("model/NOTES.txt", ["Mine"]), write("model/source.de", ["Meins"]), *Path("model/data").iterdir()]
    before = [path.read_bytes() for path in mine]
    assert train().status == 0
    assert [path.read_bytes() for path in mine] == before
    assert load_model(Path("model")).config.source.embedder == "char"
    assert not Path("model/source.model").exists()


def test_a_card_that_the_user_has_edited_stops_the_training_before_it_starts(train, write):
    card = write("model/README.md", ["My own card"])
    done = train()
    assert done.status == 2
    assert "README.md has changed" in done.err
    assert "Training model" not in done.err
    assert card.read_text() == "My own card\n"
