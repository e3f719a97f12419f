import functools
import json
import shutil

import pytest
import torch

import robustbench
from robustbench.errors import InputError

LINES = ["Wir sehen uns morgen am Bahnhof.", "Nein.", "Heute ist es kalt, und morgen auch."]


def documented(zoo, family, line):
    """One line, translated from German into English as the family's page in the transformers manual does it."""
    library, folder, start, settings = zoo.transformers, zoo(family), 1, {}
    tokenizer = library.AutoTokenizer.from_pretrained(folder)
    codes = {"m2m100": ("de", "__en__"), "nllb": ("deu_Latn", "eng_Latn")}.get(family, ("de_DE", "en_XX"))
    if family in ("m2m100", "nllb", "mbart", "mbart50"):
        tokenizer.src_lang = codes[0]
        name = "decoder_start_token_id" if family == "mbart" else "forced_bos_token_id"
        settings, start = {name: tokenizer.convert_tokens_to_ids(codes[1])}, 1 if family == "mbart" else 2
    line = {"marian_group": ">>eng<< ", "madlad": "<2en> ", "t5": "translate German to English: "}.get(
        family, ""
    ) + line
    if family == "chat":
        line = (
            f"<|user|>Translate this German text into English. Reply with the translation alone.\n\n{line}</s><|bot|>"
        )
    ids = tokenizer(line, return_tensors="pt").input_ids
    loader = library.AutoModelForCausalLM if family == "chat" else library.AutoModelForSeq2SeqLM
    output = loader.from_pretrained(folder).generate(ids, max_new_tokens=8, forced_eos_token_id=None, **settings)
    return tokenizer.decode(output[0, ids.shape[1] if family == "chat" else start :], skip_special_tokens=True).strip()


@pytest.mark.parametrize(
    "family", ["marian", "marian_group", "m2m100", "nllb", "mbart", "mbart50", "t5", "madlad", "chat"]
)
def test_a_batch_gives_what_the_familys_manual_gives_line_by_line(zoo, system, family):
    expected = [" ".join(documented(zoo, family, line).split()) for line in LINES]
    outputs = list(system(f"hf:{zoo(family)},max_tokens=8").translate([*LINES, " "]))
    assert [" ".join(each.text.split()) for each in outputs] == [*expected, ""]
    assert len(set(expected)) > 1


def test_the_system_reports_the_codes_that_it_gives_the_model(zoo, system):
    codes = system(f"hf:{zoo('nllb')},target_code=fra_Latn", "ko").language_codes
    assert codes == {"source": "kor_Hang", "target": "fra_Latn"}


@pytest.mark.parametrize(
    ("family", "lang", "options", "message"),
    [
        ("marian", "fr", "", "source language is de"),
        ("marian_group", "de-ru", "", "no code for ru"),
        ("nllb", "de", ",target_code=english", "eng_Latn"),
        ("t5", "de", ",target_code=en", "no language codes"),
        ("madlad", "en-de", "", "no code for de"),
        ("continuer", "de", "", "no chat template"),
        ("chat", "de", ",prompt=Translate", "must hold {text}"),
    ],
)
def test_a_model_that_does_not_suit_says_why(zoo, system, family, lang, options, message):
    with pytest.raises(InputError, match=message):
        system(f"hf:{zoo(family)}{options}", lang)


def test_a_folder_that_holds_no_model_is_a_wrong_input(zoo, cli, write):
    for folder, message in (("./gone", "no such folder"), (write("notes/a.txt", "a").parent, "cannot be loaded")):
        done = cli("run", "--system", f"hf:{folder}")
        assert done.status == 2
        assert message in done.err


def test_code_in_a_models_folder_is_not_run(zoo, system, tmp_path):
    folder = shutil.copytree(zoo("chat"), tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))
    with pytest.raises(InputError, match="trust_remote_code"):
        system(f"hf:{folder}")
    assert not (tmp_path / "ran").exists()


def test_a_line_longer_than_the_model_is_cut_and_counted(zoo, system):
    (output,) = system(f"hf:{zoo('marian')},max_tokens=2").translate([LINES[0] * 40])
    assert output.cut_off
    assert output.input_length > 128


def test_the_fingerprint_follows_weights_and_settings_but_not_the_folders_place(zoo, system, tmp_path):
    copy, first = shutil.copytree(zoo("t5"), tmp_path / "copy"), system(f"hf:{zoo('t5')}").fingerprint
    assert system(f"hf:{copy},batch=3").fingerprint == first
    assert all(system(f"hf:{copy},{option}").fingerprint != first for option in ("beam=2", "prompt=x {text}"))
    weights = (copy / "model.safetensors").read_bytes()
    (copy / "model.safetensors").write_bytes(weights[:-4] + bytes(4))
    assert system(f"hf:{copy}").fingerprint != first


def test_a_sweep_reports_the_growth_in_the_models_own_pieces(zoo, no_report):
    table = robustbench.run(f"hf:{zoo('t5')},max_tokens=3", "insert", p=1, limit=5, metric="chrf").table
    assert table.growth[0] == 1 < table.growth[1]


@pytest.mark.parametrize("family", ["marian", "m2m100", "mbart", "t5"])
def test_lines_that_end_early_leave_the_batch_and_change_nothing(zoo, system, monkeypatch, tmp_path, family):
    def translate():
        return list(system(f"hf:{folder},max_tokens=12").translate(lines))

    folder = shutil.copytree(zoo(family), tmp_path / "model")
    lines = [" ".join(LINES[2].split()[:count] + LINES[0].split()[count:]) for count in range(6)] + LINES
    tokenizer = zoo.transformers.AutoTokenizer.from_pretrained(folder)
    # Random weights never end a sentence, so a piece that only some outputs have stands in for the end.
    pieces = [set(tokenizer.encode(each.text, add_special_tokens=False)) for each in translate()]
    ends = sorted(pieces[0] - set.intersection(*pieces))[:2]
    zoo.transformers.GenerationConfig.from_pretrained(folder, eos_token_id=ends).save_pretrained(folder)
    quick = translate()
    assert len({len(each.text) for each in quick}) > 1
    assert not all(each.cut_off for each in quick)
    monkeypatch.setattr("robustbench.systems.huggingface.can_drop_finished_rows", lambda *_: False)
    assert translate() == quick


@pytest.fixture
def with_template(zoo, tmp_path):
    def spec(template):
        folder = shutil.copytree(zoo("chat"), tmp_path / "model")
        (folder / "chat_template.jinja").write_text(template)
        return f"hf:{folder}"

    return spec


def test_a_chat_template_that_raises_gives_a_message_with_a_way_out(with_template, system):
    spec = with_template("{{ raise_exception('A system message must come first.') }}")
    with pytest.raises(InputError, match=r"A system message must come first.\n.*chat=false"):
        system(spec)
    assert system(f"{spec},chat=false,prompt=German: {{text}}").fingerprint["chat"] is False


def test_a_chat_template_gets_a_fixed_date_which_is_in_the_fingerprint(with_template, system):
    spec = with_template("{{ strftime_now('%Y-%m-%d') }} {{ messages[0].content }}")
    assert system(spec).fingerprint["chat"] == "2025-01-01 {text}"


@pytest.mark.parametrize(
    ("template_end", "reply"),
    [
        ("", "<think>A greeting.</think> Good morning."),
        ("<think>\n", "A greeting.</think> Good morning.<|bot|>"),
        ("", "<think>" + "It is a greeting. " * 30 + "</think> Good morning."),
        ("<think>\n", "It is a greeting. " * 30 + "</think> Good morning."),
    ],
    ids=["short", "short, opened by the template", "long", "long, opened by the template"],
)
def test_a_reasoning_model_has_room_to_reason_and_only_its_answer_is_kept(
    zoo, with_template, system, monkeypatch, template_end, reply
):
    tokens = zoo.transformers.AutoTokenizer.from_pretrained(zoo("chat"))(f"{reply}</s>").input_ids

    def generate(self, ids, generation_config, **_):
        return torch.cat([ids, torch.tensor([tokens[: generation_config.max_new_tokens]])], dim=1)

    monkeypatch.setattr(zoo.transformers.LlamaForCausalLM, "generate", generate)
    (result,) = system(with_template("{{ messages[0].content }}" + template_end)).translate(["Guten Morgen."])
    assert result.text == "Good morning."
    assert not result.cut_off


@pytest.fixture
def model_inputs(zoo, monkeypatch):
    """The text and the type of cache that each model gets in its first step."""
    seen = []
    for kind in (zoo.transformers.LlamaForCausalLM, zoo.transformers.Gemma3ForCausalLM):

        def record(self, ids, *arguments, original=kind.prepare_inputs_for_generation, **options):
            text = zoo.transformers.AutoTokenizer.from_pretrained(self.name_or_path).decode(ids[0])
            cache = options.get("cache", options.get("past_key_values"))  # transformers 5 renamed it
            seen.append((text, type(cache).__name__))
            return original(self, ids, *arguments, **options)

        monkeypatch.setattr(
            kind, "prepare_inputs_for_generation", functools.wraps(kind.prepare_inputs_for_generation)(record)
        )
    return seen


def test_translategemma_gets_language_codes_and_the_cache_of_plain_generate(zoo, system, model_inputs):
    engine = system(f"hf:{zoo('gemma')},max_tokens=1", "de:pt-BR")
    list(engine.translate(["Nein."]))
    assert model_inputs == [("<|user|>German pt-BR: Nein.<|bot|>", "DynamicCache")]
    assert engine.language_codes == {"source": "de", "target": "pt-BR"}
    with pytest.raises(InputError, match="no code for fr"):
        system(f"hf:{zoo('gemma')}", "fr")


def test_seed_x_gets_the_prompt_of_its_model_card_and_any_prompt_can_hold_a_code(zoo, system, model_inputs, tmp_path):
    folder = shutil.copytree(zoo("continuer"), tmp_path / "Seed-X-PPO-7B")
    list(system(f"hf:{folder},max_tokens=1", "en-de").translate(["No."]))
    list(system(f"hf:{zoo('continuer')},max_tokens=1,prompt={{text}} <{{target_code}}>", "en-de").translate(["No."]))
    texts = [text for text, _ in model_inputs]
    assert texts == ["Translate the following English sentence into German:\nNo. <de>", "No. <de>"]


def test_a_language_model_keeps_its_stored_type_on_a_gpu_and_the_planner_holds_no_copy(zoo, system):
    spec = f"hf:{zoo('gemma')}"
    planned = system(spec, worker_device="cuda")
    assert (planned.fingerprint["device"], planned.precision) == ("cuda", "bfloat16")
    assert not any(isinstance(value, torch.nn.Module) for value in vars(planned.adapter).values())
    assert system(spec, worker_device="cuda", precision="float32").precision == "float32"
    assert system(spec).precision == "float32"
    assert system(spec).adapter._model.dtype == torch.float32
