"""The weights of a native subword model, as a transformers model."""

from typing import Any

import torch
import transformers

from robustbench.nmt.model import Model
from robustbench.nmt.vocabulary import END, START

POSITIONS = 1024
_PEGASUS_NAMES = {
    "around_attention.norm": "self_attn_layer_norm",
    "around_cross.norm": "encoder_attn_layer_norm",
    "feed_forward.around.norm": "final_layer_norm",
    "feed_forward.expand": "fc1",
    "feed_forward.contract": "fc2",
    "attention": "self_attn",
    "cross": "encoder_attn",
    "query": "q_proj",
    "key": "k_proj",
    "value": "v_proj",
    "output": "out_proj",
}


def as_pegasus(model: Model) -> Any:
    """Pegasus has the same layers: pre-norm, with scaled embeddings and the same position vectors."""
    shape, source = model.config.transformer, model.get_parameter("embedder.embedding.weight")
    config = transformers.PegasusConfig(
        vocab_size=len(model.target_vocabulary),
        d_model=shape.width,
        encoder_layers=shape.encoder_layers,
        decoder_layers=shape.decoder_layers,
        encoder_attention_heads=shape.heads,
        decoder_attention_heads=shape.heads,
        encoder_ffn_dim=shape.feed_forward,
        decoder_ffn_dim=shape.feed_forward,
        activation_function="relu",
        scale_embedding=True,
        max_position_embeddings=POSITIONS,
        decoder_start_token_id=START,
        eos_token_id=END,
        forced_eos_token_id=None,
    )
    converted = transformers.PegasusForConditionalGeneration(config).eval()
    for side in ("encoder", "decoder"):
        ours, theirs = getattr(model, side), getattr(converted.model, side)
        weights = ours.layers.state_dict()
        for old, new in _PEGASUS_NAMES.items():
            weights = {name.replace(f".{old}.", f".{new}."): weight for name, weight in weights.items()}
        theirs.layers.load_state_dict(weights)
        theirs.layer_norm.load_state_dict(ours.norm.state_dict())
    converted.model.encoder.embed_tokens = torch.nn.Embedding.from_pretrained(source)
    converted.model.decoder.embed_tokens.weight = converted.lm_head.weight = model.decoder.embedding.weight
    return converted
