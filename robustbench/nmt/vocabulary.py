"""SentencePiece vocabularies that leave the text as it is: normalising it would silently remove some noise."""

import io
from collections.abc import Sequence

import sentencepiece

from robustbench.errors import InputError

PAD, UNKNOWN, START, END = range(4)


def learn_vocabulary(texts: Sequence[str], size: int, coverage: float, algorithm: str) -> bytes:
    """A `bpe` or `unigram` model of at most `size` pieces. The same texts give the same model."""
    model = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts),
            model_writer=model,
            model_type=algorithm,
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=coverage,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            pad_id=PAD,
            unk_id=UNKNOWN,
            bos_id=START,
            eos_id=END,
            num_threads=1,
            minloglevel=2,
        )
    except RuntimeError as error:
        raise InputError(
            f"Cannot learn a vocabulary of {size} pieces from this text. If it has more distinct "
            f"characters than that, raise `vocabulary` in the recipe. SentencePiece says: {error}"
        ) from None
    return model.getvalue()


def open_vocabulary(model: bytes) -> sentencepiece.SentencePieceProcessor:
    return sentencepiece.SentencePieceProcessor(model_proto=model)
