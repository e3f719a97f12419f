"""Runs a transformers model."""

import copy
import itertools
from collections.abc import Sequence
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, Literal

import torch
from pydantic import Field

from robustbench.config.devices import resolve_hardware, retry_on_out_of_memory
from robustbench.errors import InputError
from robustbench.systems import greedy, prompts
from robustbench.systems.base import Capabilities, SystemContext
from robustbench.systems.families import (
    Direction,
    find_direction,
    loading,
    longest_first,
    model_identity,
    model_name,
    output_limit,
)
from robustbench.text.segments import Translation, View

_ADAPTER_VERSION = 1
_BATCH_LINES, _BATCH_TOKENS = 32, 4096  # the latter where finished lines leave the batch
Count = Annotated[int, Field(ge=1)]


class TransformersSystem:
    """A transformers model from the hub or a folder, as hf:MODEL."""

    capabilities = Capabilities(shows_input=True, uses_device=True)
    chunk = 512

    def __init__(
        self,
        setting: SystemContext,
        model: str,
        *,
        beam: Annotated[int, Field(ge=1, le=64)] | None = None,
        engine: Literal["transformers", "ct2"] = "transformers",  # `lookup` gives ct2 to another adapter
        batch: Count | None = None,
        max_tokens: Count | None = None,
        prompt: str | None = None,
        prompt_file: Path | None = None,
        source_code: str | None = None,
        target_code: str | None = None,
        revision: str | None = None,
        trust_remote_code: bool = False,
    ) -> None:
        hardware, name = resolve_hardware(setting.device, setting.precision), model_name(model)
        given = prompts.Prompt.given(setting.pair, prompt, prompt_file)
        where = {"revision": revision, "trust_remote_code": trust_remote_code}
        with loading(f"hf:{model}", "hf") as transformers:
            config = transformers.AutoConfig.from_pretrained(name, **where)
            self._tokenizer = tokenizer = transformers.AutoTokenizer.from_pretrained(name, **where)
            self._causal = not config.is_encoder_decoder
            self._chat = self._causal and bool(tokenizer.chat_template)
            if not self._causal:
                tasks = getattr(config, "task_specific_params", None) or {}
                self._direction = find_direction(tokenizer, setting.pair, given, source_code, target_code, tasks)
            elif given or self._chat:
                self._direction = Direction(given or prompts.Prompt.of(setting.pair, prompts.DEFAULT))
            else:
                raise InputError(f"hf:{model} has no chat template. Give prompt= with a text for it to continue.")
            loader = transformers.AutoModelForCausalLM if self._causal else transformers.AutoModelForSeq2SeqLM
            self._model = loader.from_pretrained(name, dtype=getattr(torch, hardware.precision), **where)
            self._model.to(hardware.device).eval()
            identity = model_identity(name, revision)
        self._positions = getattr(config, "max_position_embeddings", None) or 4096
        self._generation = self._generation_config(beam)
        self._search = {"custom_generate": greedy.search} if greedy.applies(config, self._generation) else {}
        self._batch, self._max_tokens = batch, max_tokens
        self.description = f"{model} ({config.model_type}, beam {self._generation.num_beams})"
        self.fingerprint = {
            "adapter": f"hf {_ADAPTER_VERSION}",
            "model": identity,
            **asdict(self._direction),
            "prompt": self._direction.prompt.template,
            "beam": self._generation.num_beams,
            "max_tokens": max_tokens,
            "device": hardware.device.type,
            "precision": hardware.precision,
            "torch": str(torch.__version__),
            "transformers": metadata.version("transformers"),
        }

    def _generation_config(self, beam: int | None) -> Any:
        """The model's own settings, without sampling."""
        generation, tokenizer = self._model.generation_config, self._tokenizer
        generation.do_sample, generation.num_return_sequences = False, 1
        generation.num_beams = beam or generation.num_beams or 1
        generation.forced_eos_token_id = None  # it would hide a cut
        if generation.eos_token_id is None:
            generation.eos_token_id = tokenizer.eos_token_id
        if generation.pad_token_id is None:
            generation.pad_token_id = tokenizer.pad_token_id or tokenizer.eos_token_id
        if token := self._direction.target_token:
            # The first mBART starts its decoder on the language. The others start on </s>, and then name it.
            first = type(tokenizer).__name__.removesuffix("Fast") == "MBartTokenizer"
            field = "decoder_start_token_id" if first else "forced_bos_token_id"
            setattr(generation, field, tokenizer.convert_tokens_to_ids(token))
        return generation

    def _encode(self, text: str) -> list[int]:
        prompt = self._direction.prompt.fill(text)
        if self._chat:
            prompt = self._tokenizer.apply_chat_template(
                [{"role": "user", "content": prompt}], add_generation_prompt=True, tokenize=False, enable_thinking=False
            )
        return list(self._tokenizer(prompt, add_special_tokens=not self._chat)["input_ids"])

    def _pieces(self, text: str) -> list[int]:
        return list(self._tokenizer(text.strip(), add_special_tokens=False)["input_ids"])

    def _fit(self, text: str) -> tuple[list[int], int, bool]:
        """The input, the limit on its output, and whether the text had to be cut to fit the model."""
        pieces, ids = self._pieces(text), self._encode(text)
        room = self._positions * 3 // 4 if self._causal else self._positions
        excess = len(ids) - room
        while len(ids) > room:
            if not pieces:
                raise InputError(f"The prompt alone is too long for {self.description}.")
            pieces = pieces[: room - len(ids)]
            ids = self._encode(self._tokenizer.decode(pieces))
        left = self._positions - (len(ids) if self._causal else 1)
        return ids, min(self._max_tokens or output_limit(len(pieces)), left), excess > 0

    def _generate(self, batch: Sequence[tuple[list[int], int]]) -> list[tuple[str, bool]]:
        """For each input and limit: the output, and whether it came to an end."""
        inputs, limits = zip(*batch, strict=True)
        generation, width = copy.deepcopy(self._generation), max(map(len, inputs))
        generation.max_new_tokens = max(limits)
        ids = torch.full((len(inputs), width), generation.pad_token_id)
        mask = torch.zeros_like(ids)
        for row, each in enumerate(inputs):
            place = slice(width - len(each), None) if self._causal else slice(len(each))
            ids[row, place], mask[row, place] = torch.tensor(each), 1
        device = self._model.device
        rows = self._model.generate(
            ids.to(device), attention_mask=mask.to(device), generation_config=generation, **self._search
        )
        outputs = rows[:, width if self._causal else 1 :].tolist()
        return [self._decode(output[:limit]) for output, limit in zip(outputs, limits, strict=True)]

    def _decode(self, output: list[int]) -> tuple[str, bool]:
        ends = self._generation.eos_token_id
        kept = list(
            itertools.takewhile(lambda token: token not in (ends if isinstance(ends, list) else [ends]), output)
        )
        start = int(self._generation.forced_bos_token_id is not None and bool(self._direction.target_token))
        text = self._tokenizer.decode(kept[start:], skip_special_tokens=True).strip()
        if self._causal and not self._chat and "\n" in text:  # a continuation runs on past its answer
            return text.partition("\n")[0].strip(), True
        return text, len(kept) < len(output)

    def _batch_size(self, tokens: int) -> int:
        return self._batch or (max(1, _BATCH_TOKENS // tokens) if self._search else _BATCH_LINES)

    def translate(self, texts: Sequence[str]) -> list[Translation]:
        fitted = {index: self._fit(text) for index, text in enumerate(texts) if text.strip()}
        results = [Translation("", input_length=0)] * len(texts)
        shapes = {index: (limit, len(ids)) for index, (ids, limit, _) in fitted.items()}
        for batch in longest_first(shapes, self._batch_size, bool(self._search)):
            outputs = retry_on_out_of_memory(self._generate, [fitted[index][:2] for index in batch])
            for index, (text, ended) in zip(batch, outputs, strict=True):
                length = len(self._pieces(texts[index]))
                results[index] = Translation(text, cut_off=fitted[index][2] or not ended, input_length=length)
        return results

    def view(self, text: str) -> View:
        return View(pieces=tuple(self._tokenizer.convert_ids_to_tokens(self._pieces(text))))
