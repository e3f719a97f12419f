"""Separates the answer of a reasoning model from the reasoning that it writes before the answer."""

# The tokens that a reasoning model gets for its reasoning, in addition to the limit on the translation.
EXTRA_TOKENS = 16_384

# The markers that open and close the reasoning, in the models and servers that leave it in the reply.
_MARKERS = {
    "<think>": "</think>",
    "<thinking>": "</thinking>",
    "<thought>": "</thought>",
    "<reasoning>": "</reasoning>",
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|channel>thought": "<channel|>",
    "<|channel|>analysis": "<|channel|>final<|message|>",
}


def opening_at_end(prompt: str) -> str:
    """The marker that a chat template has put at the end of the prompt to start the reasoning, or ""."""
    return next((opening for opening in _MARKERS if prompt.rstrip().endswith(opening)), "")


def answer_after_reasoning(reply: str, source: str = "") -> str | None:
    """The text after the reasoning. It is empty if the reasoning never ends, and None if the reply has no reasoning.

    A marker that is also in the `source` may be part of the translation, and so is left alone where there is doubt.
    """
    for opening, closing in _MARKERS.items():
        if reply.lstrip().startswith(opening) and not source.lstrip().startswith(opening):
            return reply.partition(closing)[2].strip()
        # Some chat templates put the opening marker in the prompt, so that the reply has only the closing one.
        if closing in reply and closing not in source:
            return reply.partition(closing)[2].strip()
    return None
