import random

import numpy as np
import pytest
import sacrebleu

from robustbench.corpora import catalogue
from robustbench.metrics.base import TestSet
from robustbench.metrics.surface import Bleu, Chrf, ChrfPlusPlus, Ter
from robustbench.stats.bootstrap import Bootstrap, mean
from robustbench.text.languages import parse_pair

LINES = list(catalogue.load("sample", parse_pair("de")).references[0])


def spoil(lines, share, seed=0):
    draw = random.Random(seed)
    return [" ".join(word for word in line.split() if draw.random() > share) for line in lines]


def rows(metric, hypotheses):
    return np.array(metric.statistics(list(enumerate(hypotheses))), float)


def build(kind, references, lang="de", **options):
    return kind(TestSet(parse_pair(lang), references[0], references), **options)


@pytest.mark.parametrize(
    ("kind", "options", "theirs"),
    [
        (Bleu, {}, sacrebleu.BLEU()),
        (Bleu, {"lowercase": True, "tokenize": "char"}, sacrebleu.BLEU(lowercase=True, tokenize="char")),
        (Chrf, {}, sacrebleu.CHRF()),
        (ChrfPlusPlus, {}, sacrebleu.CHRF(word_order=2)),
        (Ter, {}, sacrebleu.TER()),
    ],
)
@pytest.mark.parametrize("count", [1, 2, 60])
@pytest.mark.parametrize("share", [0, 0.3, 0.6, 0.85, 1])
def test_scores_and_signatures_equal_sacrebleus(kind, options, theirs, count, share):
    for references in ([LINES[:count]], [LINES[:count], spoil(LINES[:count], 0.3, seed=1)], [LINES[100 : 100 + count]]):
        metric, hypotheses = build(kind, references, **options), spoil(LINES[:count], share)
        expected = theirs.corpus_score(hypotheses, references).score
        assert metric.score(rows(metric, hypotheses).sum(0)) == pytest.approx(expected, abs=1e-9)
        assert metric.signature == str(theirs.get_signature())


@pytest.mark.parametrize(
    ("target", "hypothesis", "reference", "needs", "tokeniser"),
    [
        ("zh-CN", "我今天去北京开会", "我明天去北京开会", "sacrebleu", "zh"),
        ("ja", "私は今日東京へ行きます", "私は明日東京へ行きます", "MeCab", "ja-mecab"),
        ("ko", "나는 오늘 서울에 갑니다", "나는 내일 서울에 갑니다", "mecab_ko", "ko-mecab"),
    ],
)
def test_the_target_language_chooses_the_tokeniser(target, hypothesis, reference, needs, tokeniser):
    pytest.importorskip(needs)
    metric = build(Bleu, [[reference]], f"en:{target}")
    assert f"tok:{tokeniser}" in metric.signature
    assert metric.score(rows(metric, [hypothesis]).sum(0)) > 20


def test_the_interval_agrees_with_sacrebleus_bootstrap():
    metric, hypotheses = build(Bleu, [LINES]), spoil(LINES, 0.2)
    low, high = Bootstrap(len(LINES)).estimates(metric.score, [rows(metric, hypotheses)])[0].interval()
    theirs = sacrebleu.BLEU().corpus_score(hypotheses, [LINES], n_bootstrap=1000)
    assert (high - low) / 2 == pytest.approx(theirs._ci, rel=0.15)
    assert (high + low) / 2 == pytest.approx(theirs.score, abs=0.5)


def average(totals):
    return totals[..., 0] / totals[..., 1]


def test_resamples_are_paired_so_a_constant_loss_has_no_spread():
    clean = np.column_stack([np.arange(50.0), np.ones(50)])
    before, after = (Bootstrap(50).estimates(average, [each])[0] for each in (clean, clean - [0.5, 0]))
    assert np.ptp(before.interval()) > 5
    assert (after - before).interval() == pytest.approx((-0.5, -0.5))


def test_seeds_are_averaged_as_corpus_scores_and_resampled_together():
    up = np.column_stack([np.arange(50.0), np.ones(50)])
    estimate = mean(Bootstrap(50).estimates(average, [up, up * [-1, 1] + [8, 0]]))
    assert (estimate.value, *estimate.interval()) == pytest.approx((4, 4, 4))
    assert mean(Bootstrap(1).estimates(average, [np.array([[1.0, 1]]), np.array([[0.0, 9]])])).value == 0.5
