"""Checkpoints of Salesky et al.'s layout: ones that are built here, and three that the authors' code trained."""

import argparse
import csv
import functools
import hashlib
import http.server
import io
import json
import shutil
import sys
import threading
import types
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from robustbench.errors import InputError
from robustbench.nmt.fairseq import FairseqCheckpoint
from robustbench.nmt.model import pad
from robustbench.nmt.vocabulary import END, START
from robustbench.systems import visrep
from robustbench.systems.base import SystemContext
from robustbench.text.fonts import font_bytes
from robustbench.text.languages import parse_pair

WIDTH, HEIGHT, WINDOW, STRIDE = 8, 22, 20, 5
PIECES = ["▁one", "▁two", "s", "."]
FONT = "NotoSans-Regular.ttf"
FLAGS = {
    "source_lang": "de", "target_lang": "en", "image_font_path": f"/cluster/fonts/{FONT}", "image_font_size": 10,
    "image_window": WINDOW, "image_stride": STRIDE, "image_embed_type": "1layer", "image_embed_normalize": True,
    "max_source_positions": 1024, "encoder_embed_dim": WIDTH, "encoder_ffn_embed_dim": 12, "encoder_layers": 1,
    "decoder_layers": 1, "encoder_attention_heads": 2, "decoder_attention_heads": 2, "encoder_normalize_before": True,
    "decoder_normalize_before": True, "share_decoder_input_output_embed": True, "lr": [0.003],
}  # fmt: skip


class Reference(nn.Module):
    """The authors' model, on PyTorch's own Transformer layers."""

    def __init__(self, direct=False):
        super().__init__()
        torch.manual_seed(0)
        layer = {"d_model": WIDTH, "nhead": 2, "dim_feedforward": 12, "norm_first": True, "dropout": 0}
        self.convolution = nn.Sequential(*([] if direct else [nn.Conv2d(1, 1, 3, padding=1), nn.BatchNorm2d(1)]))
        self.bridge, self.tokens = nn.Linear(HEIGHT * WINDOW, WIDTH), nn.Embedding(4 + len(PIECES), WIDTH)
        self.encoder, self.decoder = nn.TransformerEncoderLayer(**layer), nn.TransformerDecoderLayer(**layer)
        self.norms = nn.ModuleList([nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)])
        for weight in self.eval().parameters():
            weight.data += torch.rand_like(weight) * (0.5 if weight.dim() != 2 else 0)

    @staticmethod
    def placed(vectors):
        angles = np.outer(2 + np.arange(len(vectors)), np.geomspace(1, 1e-4, WIDTH // 2))
        return vectors * WIDTH**0.5 + torch.tensor(np.hstack([np.sin(angles), np.cos(angles)])).float()

    def forward(self, picture, previous):
        windows = torch.tensor(picture).unfold(1, WINDOW, STRIDE).transpose(0, 1)[:, None] / 255
        memory = self.norms[0](self.encoder(self.placed(self.bridge(self.convolution(windows).relu().flatten(1)))))
        causal = nn.Transformer.generate_square_subsequent_mask(len(previous))
        states = self.decoder(self.placed(self.tokens(torch.tensor(previous))), memory, causal)
        return self.norms[1](states) @ self.tokens.weight.T

    def under_fairseqs_names(self):
        source, encoder, decoder = "encoder.cnn_embedder", "encoder.transformer_layers.0", "decoder.layers.0"
        modules = {
            f"{source}.embedder": self.convolution if self.convolution else self.bridge,
            **({f"{source}.bridge": self.bridge} if self.convolution else {}),
            f"{encoder}.final_layer_norm": self.encoder.norm2,
            f"{decoder}.encoder_attn_layer_norm": self.decoder.norm2,
            f"{decoder}.final_layer_norm": self.decoder.norm3,
            "encoder.layer_norm": self.norms[0],
            "decoder.layer_norm": self.norms[1],
            "decoder.embed_tokens": self.tokens,
            "decoder.output_projection": self.tokens,
        }
        attentions = {f"{decoder}.encoder_attn": self.decoder.multihead_attn}
        for name, layer in ((encoder, self.encoder), (decoder, self.decoder)):
            modules |= {f"{name}.fc1": layer.linear1, f"{name}.fc2": layer.linear2}
            modules[f"{name}.self_attn_layer_norm"], attentions[f"{name}.self_attn"] = layer.norm1, layer.self_attn
        weights = {"decoder.version": torch.tensor([3.0]), "encoder.embed_positions._float_tensor": torch.zeros(1)}
        for name, attention in attentions.items():
            modules[f"{name}.out_proj"] = attention.out_proj
            for kind in ("weight", "bias"):
                parts = getattr(attention, f"in_proj_{kind}").detach().chunk(3)
                weights |= {f"{name}.{letter}_proj.{kind}": part for letter, part in zip("qkv", parts, strict=True)}
        for name, module in modules.items():
            weights |= module.state_dict(prefix=f"{name}.")
        return weights


@pytest.fixture
def build(monkeypatch):
    """Writes a model's folder. The settings are wrapped as omegaconf wraps them, unless the checkpoint is `old`."""
    omegaconf = types.ModuleType("omegaconf")
    for name in ("DictConfig", "AnyNode"):
        setattr(omegaconf, name, type(name, (argparse.Namespace,), {"__module__": "omegaconf"}))

    def write_folder(folder="model", old=False, extra=None, **flags):
        folder, settings = Path(folder), argparse.Namespace(**FLAGS | flags)
        folder.mkdir(parents=True)
        config = omegaconf.DictConfig(_content={"model": omegaconf.AnyNode(_val=settings)})
        stored = {"args": settings} if old else {"args": None, "cfg": config, "extra_state": extra}
        stored["model"] = Reference(direct=settings.image_embed_type == "direct").under_fairseqs_names()
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, "omegaconf", omegaconf)
            torch.save(stored, folder / "checkpoint_best.pt", _use_new_zipfile_serialization=not old)
        (folder / "dict.en.txt").write_text("".join(f"{piece} 1\n" for piece in PIECES), "utf-8")
        return folder

    return write_folder


def load(folder, pair="de", font="Noto Sans", **options):
    return visrep.VisrepSystem(SystemContext(parse_pair(pair), "cpu"), str(folder), font=font, **options)


def picture(system, text):
    return np.array(Image.open(io.BytesIO(system.view(text).png)))


@torch.no_grad()
def logits(model, pixels, pieces):
    """For each of these pieces, the logits that came before it. The columns are ours."""
    units, mask = pad([model.embedder.windows(pixels)], model.device)
    return model.decoder.logits(model.decoder(torch.tensor([[START, *pieces[:-1]]]), model.encode(units, mask), mask))[
        0
    ]


@pytest.mark.parametrize("flags", [{}, {"image_embed_type": "direct"}, {"old": True}])
def test_a_checkpoint_gives_the_logits_and_the_translation_of_the_authors_architecture(build, flags):
    folder, reference = build(**flags), Reference(direct="image_embed_type" in flags)
    system = load(folder, beam=1)
    pixels, pieces = picture(system, "Guten Tag"), [4, 7, 5, 6]
    model = FairseqCheckpoint.read(folder / "checkpoint_best.pt").model(font_bytes("Noto Sans"))
    expected = reference(pixels, [2, *pieces[:-1]])[:, [2, 4, 5, 6, 7]]  # </s> and the real pieces
    torch.testing.assert_close(logits(model, pixels, pieces)[:, END:], expected, atol=1e-4, rtol=0)
    first = PIECES[reference(pixels, [2])[0, 4:].argmax()].lstrip("▁")
    assert system.translate(["Guten Tag"])[0].text.startswith(first)


def test_the_top_of_the_ink_is_three_pixels_down_and_the_width_follows_the_authors_rule(build):
    system = load(build())
    for text in ("nur", "Tür", "Ä quer", "Guten Morgen, Welt"):
        pixels = picture(system, text)
        assert len(pixels) == HEIGHT
        assert np.flatnonzero((pixels < 255).any(axis=1))[0] in (3, 4)  # a glyph's box can have a blank row
        assert pixels.shape[1] % WINDOW in (0, STRIDE)
        assert system.translate([text])[0].input_length == (pixels.shape[1] - WINDOW) // STRIDE + 1


def test_arabic_is_joined_and_drawn_from_right_to_left_with_its_vowel_marks(build):
    arabic = load(build("ar", image_font_path="/NotoNaskhArabic-Regular.ttf"), font="Noto Naskh Arabic")
    as_given = load(build("plain"), font="Noto Naskh Arabic")
    # Alef, and beh in its initial form with a fatha, by their presentation forms and from left to right.
    assert np.array_equal(picture(arabic, "\u0628\u064e\u0627"), picture(as_given, "\ufe8e\u064e\ufe91"))
    assert np.array_equal(picture(arabic, "\u2067\u0628\u0378\u0627\u2069"), picture(arabic, "\u0628\u0627"))


def test_a_line_that_is_too_long_is_cut_and_a_missing_glyph_is_counted(build):
    system = load(build(max_source_positions=30))
    long, boxed, blank = system.translate(["x" * 7300, "a 猫猫", " "])  # about 65,536 pixels, where pygame wraps round
    assert long.cut_off
    assert long.input_length > 3000
    assert boxed.unknown == 2
    assert blank.text == ""


def test_a_checkpoint_runs_none_of_the_code_that_it_names(build, tmp_path):
    class Payload:
        def __init__(self, *call):
            self.call = call

        def __reduce__(self):
            return self.call

    load(build("copies", extra=Payload(shutil.copy, (__file__, "planted"))))
    load(build("evaluates", extra=Payload(eval, ("open('planted', 'w')",))))
    assert not (tmp_path / "planted").exists()


def test_the_fingerprint_changes_with_the_weights_the_dictionary_and_the_font(build):
    folder = build()
    systems = [load(folder), load(folder, font="Noto Sans Math"), load(build("direct", image_embed_type="direct"))]
    (folder / "dict.en.txt").write_text("a 1\r\nb 1\r\nc 1\r\nd 1", "utf-8")
    assert len({system.fingerprint["model"] for system in [*systems, load(folder)]}) == 4


@pytest.mark.parametrize(
    ("flags", "damage", "message"),
    [
        ({"image_embed_type": "vista"}, {}, "image_embed_type: Input should be '1layer' or 'direct'"),
        ({"decoder_attention_heads": 4}, {}, "different numbers of heads"),
        ({"source_lang": "fr"}, {}, "translates fr-en, not de-en"),
        ({}, {"checkpoint_best.pt": "<html>"}, "is damaged, or is no checkpoint of visrep"),
        ({}, {"checkpoint_best.pt": ""}, "is damaged, or is no checkpoint of visrep"),
        ({}, {"dict.en.txt": "a 1\n"}, "dict.en.txt has 5 pieces, but the model has 8"),
    ],
)
def test_a_model_that_cannot_be_run_is_refused_with_the_cause(build, flags, damage, message):
    folder = build(**flags)
    for name, content in damage.items():
        (folder / name).write_text(content)
    with pytest.raises(InputError, match=message):
        load(folder)


@pytest.fixture
def record(build, tmp_path, monkeypatch):
    """The authors' record and their fonts, on loopback. It yields the folder that is served, and the requests."""
    served, asked = tmp_path / "served", []
    listing = [{"key": "notes.txt", "checksum": "md5:0"}]
    for name, kind in (("de-en", "1layer"), ("WMT_de-en", "direct")):
        build(f"published/{name}", image_embed_type=kind)
        archive = Path(shutil.make_archive(served / name, "zip", "published", name))
        listing.append({"key": archive.name, "checksum": f"md5:{hashlib.md5(archive.read_bytes()).hexdigest()}"})
    (served / "listing").write_text(json.dumps({"files": listing}))
    (served / FONT).write_bytes(font := font_bytes("Noto Sans"))

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            asked.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        for name, value in {"RECORD": f"{address}/listing", "ARCHIVES": address, "FONTS": address}.items():
            monkeypatch.setattr(visrep, name, value)
        monkeypatch.setattr(visrep, "FONT_CHECKSUMS", {FONT: f"sha256:{hashlib.sha256(font).hexdigest()}"})
        yield served, asked
        server.shutdown()


def test_a_dry_run_names_the_download_and_does_not_start_it(cli, record):
    done = cli("run", "--system", "visrep", "--noise", "none", "--dry-run")
    assert "a dry run does not download it" in " ".join(done.err.split())
    assert record[1] == []


def test_the_pairs_model_and_its_font_are_downloaded_once(cli, record):
    _, asked = record
    for spec in ("visrep", "visrep", "visrep,corpus=wmt"):
        done = cli("translate", "--system", spec, stdin="Guten Tag\n")
        assert done.status == 0, done.err
    assert asked == ["/listing", "/de-en.zip", f"/{FONT}", "/listing", "/WMT_de-en.zip"]
    refused = cli("translate", "--system", "visrep", "--lang", "fr", stdin="Bonjour\n")
    assert refused.status == 2
    assert "It lists: notes.txt, de-en.zip, WMT_de-en.zip" in " ".join(refused.err.split())


@pytest.mark.parametrize("name", ["listing", "de-en.zip", FONT])
def test_a_changed_download_is_not_installed_and_the_next_try_succeeds(cli, record, tmp_path, name):
    path = record[0] / name
    whole = path.read_bytes()
    path.write_bytes(whole + b"!")
    assert cli("translate", "--system", "visrep", stdin="Tag\n").status == 1
    installed = {each.name for each in (tmp_path / "models").rglob("*") if each.is_file()}
    assert installed == ({"checkpoint_best.pt", "dict.en.txt"} if name == FONT else set())
    path.write_bytes(whole)
    assert cli("translate", "--system", "visrep", stdin="Tag\n").status == 0


def test_a_folder_needs_no_network_and_says_which_font_it_lacks(build, record):
    folder = build()
    with pytest.raises(InputError, match=f"trained with the font {FONT}"):
        load(folder, font=None)
    (folder / "text.ttf").write_text("no font")
    with pytest.raises(InputError, match="The font cannot be read"):
        load(folder, font=str(folder / "text.ttf"))
    (folder / FONT).write_bytes(font_bytes("Noto Sans"))
    assert load(folder, font=None).fingerprint == load(folder).fingerprint
    assert record[1] == []


def test_the_suite_sets_the_published_model_beside_the_papers_visual_scores(cli, record, write, tmp_path, no_report):
    for pair, line in (("de", "Guten Tag"), ("fr", "Bonne nuit")):
        for code in (pair, "en"):
            write(
                f"data/multitarget-ted/en-{pair}/raw/ted_test1_en-{pair}.raw.{code}", [line if code == pair else "Hi"]
            )
    systems = "visrep,py:builtins:list,version={pair},label=text"
    flags = ["--part", "figures4-9", "--lang", "fr,de", "--p", 1, "--system", systems, "--out", "out", "--skip-missing"]
    done = cli("run", "salesky2021", *flags)
    assert done.status == 0, done.err
    assert "no single fr-en model" in " ".join(done.err.split())
    with (tmp_path / "out/comparison.csv").open(encoding="utf-8") as table:
        papers = {(row["system"], row["noise"]): row["paper"] for row in csv.DictReader(table) if row["value"]}
    assert (papers["visrep", "clean"], papers["visrep", "swap"], papers["text", "swap"]) == ("35.1", "25.9", "1.9")
    (run,) = tmp_path.glob("out/runs/*/run.json")
    assert "version=de-en" in run.read_text("utf-8")


@pytest.mark.parametrize("name", ["de-en", "de-en-direct", "ar-en"])
def test_checkpoints_from_the_authors_code_give_its_outputs_and_log_probabilities(real_data, name):
    folder = real_data / "visrep" / name
    rows = [json.loads(line) for line in (folder / "expected.jsonl").read_bytes().splitlines()]
    for beam, key, least in ((1, "greedy", 0.95), (5, "beam5", 0.9)):
        outputs = load(folder, name[:2], font=None, beam=beam).translate([row["source"] for row in rows])
        assert np.mean([each.text == row[key] for each, row in zip(outputs, rows, strict=True)]) >= least
        assert [each.input_length for each in outputs] == [row["windows"] for row in rows]
    model = FairseqCheckpoint.read(folder / "checkpoint_best.pt").model(font_bytes("Noto Sans"))
    with np.load(folder / "pictures.npz") as pictures:
        for number, row in enumerate(rows):
            pieces = [END if piece == 2 else piece for piece in row["greedy_ids"]]
            scores = logits(model, pictures[str(number)], pieces)
            scores[:, START] = -torch.inf  # it repeats the row of </s>
            found = scores.log_softmax(-1)[range(len(pieces)), pieces]
            assert found.tolist() == pytest.approx(row["greedy_log_probs"], abs=0.001)
