import json
import shutil
import subprocess
import sys

import pytest
import torch

from robustbench.errors import InputError, RobustbenchError
from robustbench.systems import pieces
from robustbench.systems.pretrained import Direction
from robustbench.systems.prompts import Prompt

ctranslate2 = pytest.importorskip("ctranslate2")
LINES = ["Wir sehen uns morgen am Bahnhof.", "", "Heute ist es kalt, und morgen auch."]


@pytest.fixture
def converted(zoo, tmp_path):
    def convert(family, **config):
        folder = tmp_path / "ct2"
        ctranslate2.converters.TransformersConverter(str(zoo(family))).convert(str(folder))
        (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | config))
        return folder

    return convert


@pytest.fixture
def batches(monkeypatch):
    """Records each batch that CTranslate2 gets. A batch of more than `batches.most` lines runs out of memory."""

    class Batches(list):
        most = 100

    original, seen = ctranslate2.Translator.translate_batch, Batches()

    def translate_batch(self, sources, **options):
        if len(sources) > seen.most:
            raise RuntimeError("CUDA failed with error out of memory")
        seen.append(sources)
        return original(self, sources, **options)

    monkeypatch.setattr(ctranslate2.Translator, "translate_batch", translate_batch)
    return seen


def add_sentencepiece(original, folder):
    model = next(path for path in original.iterdir() if path.suffix in (".spm", ".model"))
    for name in ("source.spm", "target.spm"):
        shutil.copy(model, folder / name)
    return folder


def starts(engine):
    """Random weights never end a sentence, and rounding tips a tie sooner or later."""
    return [output.text[:12] for output in engine.translate(LINES)]


@pytest.mark.parametrize("family", ["marian", "marian_group", "m2m100", "nllb", "mbart", "mbart50", "t5"])
def test_a_converted_model_translates_as_it_did_in_transformers(zoo, system, converted, family):
    expected, folder = starts(system(f"hf:{zoo(family)},max_tokens=16")), converted(family)
    assert expected[0] != expected[1] == ""
    assert starts(system(f"ct2:{folder},tokenizer={zoo(family)}")) == expected
    if family != "t5":
        assert starts(system(f"ct2:{add_sentencepiece(zoo(family), folder)}")) == expected


def test_a_folder_without_a_tokeniser_says_how_to_add_one(system, converted):
    with pytest.raises(InputError, match="no tokeniser"):
        system(f"ct2:{converted('marian')}")


@pytest.mark.parametrize("option", ["target_code=fra", "target_code=>>fra<<", "prompt=>>fra<< {text}"])
def test_sentencepiece_models_give_the_input_that_transformers_would_build(zoo, system, converted, batches, option):
    engine = system(f"ct2:{add_sentencepiece(zoo('marian_group'), converted('marian_group'))},{option}")
    list(engine.translate(["Wir sehen"]))
    tokenizer = zoo.transformers.AutoTokenizer.from_pretrained(zoo("marian_group"))
    assert batches == [[tokenizer.convert_ids_to_tokens(tokenizer.encode(">>fra<< Wir sehen"))]]
    assert engine.language_codes == {"target": ">>fra<<"}


@pytest.mark.parametrize(
    ("config", "own_tokenizer"),
    [({"add_source_eos": True}, False), ({"add_source_eos": True}, True), ({"decoder_start_token": "<s>"}, False)],
    ids=["Marian's converter", "Marian's converter and transformers' tokeniser", "OpenNMT's converter"],
)
def test_no_end_token_is_added_where_the_converter_has_settled_it(
    zoo, system, converted, batches, config, own_tokenizer
):
    spec = f"ct2:{add_sentencepiece(zoo('marian'), converted('marian', **config))}"
    list(system(f"{spec},tokenizer={zoo('marian')}" if own_tokenizer else spec).translate(["Wir sehen"]))
    assert "".join(batches[0][0]) == "▁Wir▁sehen"


def test_each_core_gets_a_batch_and_the_translations_stay_the_same(zoo, system, converted, batches, monkeypatch):
    spec, found, threads = f"ct2:{converted('marian')},tokenizer={zoo('marian')}", [], torch.get_num_threads()
    for cores in ("1", "2"):
        monkeypatch.setenv("OMP_NUM_THREADS", cores)
        found.append(starts(system(spec)))
    assert found[0] == found[1]
    assert list(map(len, batches)) == [2, 1, 1]
    assert torch.get_num_threads() == threads


def test_a_batch_is_halved_until_it_fits_in_memory(zoo, system, converted, batches, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    engine = system(f"ct2:{converted('marian')},tokenizer={zoo('marian')}")
    expected = starts(engine)
    batches.most = 1
    assert starts(engine) == expected
    assert list(map(len, batches)) == [2, 1, 1]
    batches.most = 0
    with pytest.raises(RobustbenchError, match="out of memory on a single segment"):
        starts(engine)


@pytest.mark.parametrize("family", ["t5", "madlad"])
def test_a_saved_t5_tokeniser_gives_what_transformers_gives(zoo, tmp_path, family):
    zoo.transformers.AutoTokenizer.from_pretrained(zoo(family)).save_pretrained(tmp_path)
    ours, theirs = pieces.SavedT5Tokenizer(tmp_path), pieces.TransformersTokenizer(str(tmp_path))
    direction = Direction(Prompt("<2en> {text}"))
    assert ours.identity == theirs.identity
    for text in [*LINES, "It  is n't so , is it ? It 's a ' b ' c .", "ﬁ 猫 </s> <extra_id_0>\u200b"]:
        assert ours.split(text) == theirs.split(text)
        assert ours.encode(text, direction) == theirs.encode(text, direction)
        assert ours.decode(ours.split(text)) == theirs.decode(theirs.split(text))


def test_a_converted_t5_model_starts_without_transformers(zoo, system):
    spec = f"hf:{zoo('madlad')},engine=ct2"
    system(spec)
    code = f"""
import sys
from robustbench.specs.grammar import parse_specs
from robustbench.systems import base, lookup
from robustbench.text.languages import parse_pair
print(lookup.open_system(parse_specs({spec!r})[0], base.SystemContext(parse_pair("de"), "cpu")).language_codes)
print("transformers" in sys.modules)
"""
    if not hasattr(ctranslate2, "_LAZY_SUBMODULES"):
        pytest.skip("this release of CTranslate2 imports transformers itself")
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "{'target': '<2en>'}\nFalse\n"


def test_a_line_longer_than_a_converted_model_is_cut_and_counted(zoo, system):
    (output,) = system(f"hf:{zoo('marian')},engine=ct2").translate([LINES[0] * 40])
    assert output.cut_off


def test_the_compute_type_is_checked_and_is_part_of_the_fingerprint(zoo, system, converted):
    spec = f"ct2:{converted('marian')},tokenizer={zoo('marian')}"
    assert system(spec).fingerprint != system(f"{spec},compute_type=int8").fingerprint
    with pytest.raises(InputError, match="float32"):
        system(f"{spec},compute_type=int3")
    with pytest.raises(InputError, match="not a CTranslate2 model"):
        system(f"ct2:{zoo('marian')}")


def test_the_default_is_float32_however_the_model_is_stored_and_int8_names_the_processor(
    zoo, system, tmp_path, monkeypatch
):
    ctranslate2.converters.TransformersConverter(str(zoo("marian"))).convert("small", quantization="int8")
    spec = f"ct2:small,tokenizer={zoo('marian')}"
    default, int8 = system(spec), system(f"{spec},compute_type=int8")
    assert default.precision == default.adapter._translator.compute_type == "float32"
    assert int8.precision == int8.adapter._translator.compute_type
    other = dict(torch.cpu.get_capabilities()) | {"avx512_vnni": not torch.cpu.get_capabilities().get("avx512_vnni")}
    for change in (
        lambda patch: patch.setattr(torch.cpu, "get_capabilities", lambda: other),
        lambda patch: patch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2"),
    ):
        with monkeypatch.context() as patch:
            change(patch)
            assert system(spec).fingerprint == default.fingerprint
            assert system(f"{spec},compute_type=int8").fingerprint != int8.fingerprint


@pytest.mark.parametrize("compute_type", ["float16", "int8_float16"])
def test_the_workers_device_decides_which_compute_types_there_are(zoo, system, converted, compute_type):
    spec = f"ct2:{converted('marian')},tokenizer={zoo('marian')},compute_type={compute_type}"
    planned = system(spec, worker_device="cuda").fingerprint
    assert (planned["device"], planned["precision"]) == ("cuda", compute_type)
    assert "processor" not in planned
    with pytest.raises(InputError, match=f"cannot compute in {compute_type} on this CPU"):
        system(spec)


def test_a_missing_cublas_says_what_to_install(zoo, system, converted, monkeypatch):
    def translate_batch(*_, **__):
        raise RuntimeError("Library libcublas.so.12 is not found or cannot be loaded")

    monkeypatch.setattr(ctranslate2.Translator, "translate_batch", translate_batch)
    with pytest.raises(InputError, match="pip install nvidia-cublas-cu12"):
        starts(system(f"ct2:{converted('marian')},tokenizer={zoo('marian')}"))


def test_a_converted_model_keeps_its_own_beam_size(zoo, system, tmp_path):
    settings = shutil.copytree(zoo("marian"), tmp_path / "model") / "generation_config.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"num_beams": 4}))
    assert system("hf:./model,engine=ct2").fingerprint["beam"] == 4
    assert system("hf:./model,engine=ct2,beam=1").fingerprint["beam"] == 1


def test_a_transformers_model_is_converted_once_and_then_runs_in_ctranslate2(zoo, system, monkeypatch):
    spec = f"hf:{zoo('t5')},engine=ct2"
    first = system(spec)
    assert starts(first) == starts(system(f"hf:{zoo('t5')}"))
    assert first.precision == "float32"
    assert system(spec, precision="int8").precision == "int8_float32"
    monkeypatch.setattr(
        ctranslate2.converters, "TransformersConverter", lambda *_, **__: pytest.fail("converted again")
    )
    assert system(spec).fingerprint == first.fingerprint
    with pytest.raises(InputError, match="decoder only"):
        system(f"hf:{zoo('chat')},engine=ct2")


@pytest.mark.parametrize("options", ["", ",beam=2", ",engine=ct2"])
def test_a_short_line_keeps_its_own_limit_beside_a_long_one(zoo, system, options):
    engine, short = system(f"hf:{zoo('t5')}{options}"), "Guten Tag"
    (alone,), (beside, long) = engine.translate([short]), engine.translate([short, "Guten Tag " * 4])
    assert beside == alone
    assert alone.cut_off
    assert long.cut_off
