"""Definitions of the terms that reports use. Each table and figure gives those that it needs."""

from robustbench.formats.run_directory import MetricRecord

TERMS = {
    "level": "The noise level p is the chance that the noiser picks a token, which is roughly a word.",
    "replayed": "For replayed noise, p = 1 is the rate that was measured in the profiled text.",
    "real": "Real noise is the source as people really wrote it. It has no noise level.",
    "mean": "A mean score is the mean over the noise levels above 0.",
    "overall": "Overall is the mean over the noisers.",
    "changed": "Tokens changed is the share of the source's tokens that the noise really changed.",
    "change": "The change is the noisy score minus the same system's clean score.",
    "retention": "Retention is the noisy score as a share of the clean score. A system that scores near 0 has none.",
    "half": "The half point is the noise level at which half of the clean score is lost.",
    "difference": "The difference is one system's score minus another's, at the same noise level.",
    "recovered": "Recovered is the share of the baseline's loss under noise that the system wins back.",
    "defence": "A defence is a step that cleans the source before the system reads it.",
    "interval": "Brackets hold 95% confidence intervals, from resampling the segments.",
    "p-value": (
        "A p-value is the chance of so large a difference if the systems were equally good. It is corrected for the "
        "number of tests, and a difference is significant if it is at most 0.05."
    ),
    "failure rate": "A failure rate is the share of outputs that fail a check, among those to which the check applies.",
    "applies": "The column “segments” says to how many segments it applies.",
    "growth": "Growth is the length of the input over that of the clean input, in the system's own units.",
    "unknown": "Unknown is the share of characters that the system cannot represent.",
    "seed": "Each seed gives another random draw of the same noise.",
}
_METRICS = {
    "bleu": "counts the word sequences that an output shares with the reference translation",
    "chrf": "counts the character sequences that an output shares with the reference translation",
    "ter": "counts the word edits that turn an output into the reference translation",
    "comet": "is a neural model's estimate of how people would rate a translation",
    "bertscore": "compares the meaning of an output's words with those of the reference translation",
}


def defined(*terms: str) -> str:
    return " ".join(TERMS[term] for term in terms)


def metric_definition(metric: MetricRecord) -> str:
    better = "Higher is better." if metric.higher_is_better else "Lower is better."
    if metric.consistency:
        return f"{metric.title} compares a system's noisy output with its own clean output. {better}"
    return f"{metric.title} {_METRICS.get(metric.kind, 'scores the outputs')}. {better}"
