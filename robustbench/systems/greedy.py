"""Greedy search for transformers' `generate`, in which a finished sentence leaves its batch.

The greedy search in `generate` computes every row until the last one ends. That is slow on noisy text, where some
outputs go on until their length limit.
"""

from typing import Any

import torch
from torch import Tensor

_FAMILIES = ("marian", "m2m_100", "mbart", "t5")  # for these, rows can be removed from the attention cache


def applies(config: Any, generation: Any) -> bool:
    tied_to_rows = generation.encoder_no_repeat_ngram_size or generation.encoder_repetition_penalty not in (None, 1)
    plain = generation.num_beams == 1 and generation.use_cache is not False and not generation.cache_implementation
    return config.model_type in _FAMILIES and plain and not tied_to_rows


def search(
    model: Any, input_ids: Tensor, logits_processor: Any, stopping_criteria: Any, generation_config: Any, **given: Any
) -> Tensor:
    """Has the signature that `generate` expects of `custom_generate`. Rows that end early are padded."""
    cache_name = "cache" if "cache" in given else "past_key_values"  # transformers 5 renamed it
    memory, mask, cache = given["encoder_outputs"][0], given["attention_mask"], given[cache_name]
    output = input_ids.new_full((len(input_ids), generation_config.max_length), generation_config.pad_token_id)
    output[:, : input_ids.size(1)] = input_ids
    rows, latest, length = torch.arange(len(output), device=output.device), input_ids, input_ids.size(1)
    while len(rows):
        step = model(
            encoder_outputs=(memory,),
            attention_mask=mask,
            decoder_input_ids=latest,
            use_cache=True,
            **{cache_name: cache},
        )
        latest = logits_processor(output[rows, :length], step.logits[:, -1].float()).argmax(-1, keepdim=True)
        output[rows, length] = latest[:, 0]
        length += 1
        stay = (~stopping_criteria(output[rows, :length], None)).nonzero()[:, 0]
        if len(stay) < len(rows):
            rows, latest, memory, mask = rows[stay], latest[stay], memory[stay], mask[stay]
            cache.batch_select_indices(stay)
    return output[:, :length]
