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
# The markers that some models put around the answer, such as Hunyuan and Granite.
_ANSWER_MARKERS = {"<answer>": "</answer>", "<response>": "</response>"}


def opening_at_end(prompt: str) -> str:
    """The marker that a chat template has put at the end of the prompt to start the reasoning, or ""."""
    return next((opening for opening in _MARKERS if prompt.rstrip().endswith(opening)), "")


def _after_reasoning(reply: str, source: str) -> str | None:
    for opening, closing in _MARKERS.items():
        if reply.lstrip().startswith(opening) and not source.lstrip().startswith(opening):
            return reply.partition(closing)[2].strip()
        # Some chat templates put the opening marker in the prompt, so that the reply has only the closing one.
        if closing in reply and closing not in source:
            return reply.partition(closing)[2].strip()
    return None


def answer_after_reasoning(reply: str, source: str = "") -> str | None:
    """The text after the reasoning. It is empty if the reasoning never ends, and None if the reply has no reasoning.

    A marker that is also in the `source` may be part of the translation, and so is left alone where there is doubt.
    """
    answer = _after_reasoning(reply, source)
    # A server may have taken the reasoning out of the reply, and left the markers around the answer.
    text = reply.strip() if answer is None else answer
    for opening, closing in _ANSWER_MARKERS.items():
        if text.startswith(opening) and not source.lstrip().startswith(opening):
            inside = text.removeprefix(opening)
            return (inside.rpartition(closing)[0] if closing in inside else inside).strip()
    return answer
