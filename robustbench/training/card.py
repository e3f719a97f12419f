"""The model card, written from the training record beside it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from robustbench.nmt.folder import read_config
from robustbench.store import files
from robustbench.store.training_record import read_record
from robustbench.training.validation import best_validation

CARD = "README.md"


def _toml(recipe: Mapping[str, Any]) -> list[str]:
    """The lines of a recipe file, without the settings that are empty."""
    filled = {
        name: {key: value for key, value in table.items() if value not in ([], {}, None)}
        for name, table in recipe.items()
        if isinstance(table, dict)
    }
    return tomli_w.dumps({**recipe, **filled}).splitlines()


def _table(*rows: tuple[str, ...]) -> list[str]:
    lines = ["| " + " | ".join(cell.replace("|", "\\|").replace("<", "\\<") for cell in row) + " |" for row in rows]
    return [lines[0], "|" + "---|" * len(rows[0]), *lines[1:], ""]


def describe_training(record: Mapping[str, Any]) -> str:
    """What a model was trained on, and for how long."""
    if not record:
        return "training that is not recorded"
    pairs = sum(corpus["pairs"] for corpus in record["data"])
    # A model of several languages has corpora such as `de-en/news` and `fr-en/news`, which are named once here.
    languages = record["recipe"]["data"].get("languages")
    names = [corpus["name"].partition("/")[2] if languages else corpus["name"] for corpus in record["data"]]
    data = ", ".join(dict.fromkeys(names)) + (f" in {len(languages)} source languages" if languages else "")
    return f"{record['steps']:,} steps in {record['minutes']} minutes on {pairs:,} pairs from {data}"


def describe_ancestors(record: Mapping[str, Any]) -> list[str]:
    """A sentence for each model that came before the recorded one, the latest first.

    A model that starts from the recorded one keeps these, so that its card still names the teacher of an earlier stage.
    """
    if not record:
        return []
    if teacher := record["recipe"]["teacher"]["model"]:
        origin = f"learnt from the teacher `{teacher}`"
    elif continued := record["recipe"]["training"].get("start_from"):
        origin = f"continued `{continued}`"
    else:
        return []
    return [f"An earlier stage {origin}, which had had {record['teacher']}.", *record.get("ancestors", [])]


def _notes_on_fairness(record: Mapping[str, Any]) -> list[str]:
    """What this model had that a system it is compared with may not have had."""
    recipe, notes = record["recipe"], []
    teacher = recipe["teacher"]
    if earlier := recipe["training"].get("start_from"):
        notes.append(f"It continues `{earlier}`, which had had {record['teacher']}.")
    if teacher["model"]:
        notes.append(
            f"It started from the weights of `{teacher['model']}`, which had had {record['teacher']}. "
            "The papers train from scratch."
        )
        if teacher["imitate_only"] or teacher["weight"]:
            notes.append(
                f"Its encoder learnt to give that model's states, "
                f"and only that for the first {teacher['imitate_only']:.0%} of the budget."
            )
        if teacher["soft_targets"]:
            notes.append(
                f"Its targets were {teacher['soft_targets']:.0%} that model's predictions from the clean sentence."
            )
    notes += record.get("ancestors", [])
    if context := recipe["source"].get("context"):
        notes.append(f"Each character's vector also depends on its {context} neighbours on each side.")
    return notes


def summary(folder: Path) -> str:
    """A model's size, data and training, in a few sentences."""
    record = read_record(folder)
    recipe = record["recipe"]
    shape = recipe["transformer"]
    return " ".join(
        [
            f"{record['parameters'] / 1e6:.1f} million parameters ({shape['encoder_layers']}+{shape['decoder_layers']} "
            f"layers of width {shape['width']}), beam {recipe['decoding']['beam']}; {describe_training(record)}.",
            *_notes_on_fairness(record),
        ]
    )


def write_card(folder: Path, name: str) -> None:
    record = read_record(folder)
    config, recipe = read_config(folder), record["recipe"]
    best = best_validation(record["validations"])
    sizes = {corpus["name"]: corpus["pairs"] for corpus in record["validation"]}
    scores = [(f"{key} (validation)", f"{sizes[key]:,}", "1", f"{bleu:.1f}") for key, bleu in best["bleu"].items()]
    scores += [
        (test["name"], f"{test['pairs']:,}", str(test["beam"]), f"{test['bleu']:.1f}")
        for test in record.get("tests", [])
    ]
    weights = recipe["data"]["weights"]
    data = [
        (corpus["name"], f"{corpus['pairs']:,}", f"{weights.get(corpus['name'], 1):g}", corpus["terms"] or "not stated")
        for corpus in record["data"]
    ]
    noise, measure = recipe["noise"], "loss" if "loss" in best else "BLEU"
    trained_on = f"sources with the noise `{noise['spec']}` at p = {noise['p']}" if noise["spec"] else "clean text"
    lines = [
        f"# {name}, {config.pair}" + (f" ({', '.join(config.source_languages)})" if config.source_languages else ""),
        "",
        f"A Transformer of {record['parameters'] / 1e6:.1f} million parameters with the `{config.source.embedder}` "
        f"source embedder, trained by robustbench {record['robustbench']} on {trained_on}.",
        "",
        "## Scores",
        "",
        "sacrebleu's BLEU on clean text.",
        "",
        *_table(("Set", "Segments", "Beam", "BLEU"), *scores),
        "## Data",
        "",
        "The terms of the data may limit what the model can be used for.",
        "",
        *_table(("Corpus", "Pairs", "Weight", "Source and terms"), *data),
        "## Training",
        "",
        f"{record['steps']:,} steps over {record['target_pieces'] / 1e6:.1f} million target pieces, in "
        f"{record['minutes']} minutes ({record['device']}; {record['precision']}), ended by its {record['ended_by']}. "
        f"The weights are those of step {best['step']:,}, which had the best validation {measure}, "
        f"stored as {record.get('storage', 'float32')}.",
        "",
        *(f"{note}\n" for note in _notes_on_fairness(record)),
        "The whole recipe, which is also in `recipe.toml`:",
        "",
        "```toml",
        *_toml(recipe),
        "```",
    ]
    files.write_lines(folder / CARD, lines)
    files.write_lines(folder / "recipe.toml", _toml(recipe))
