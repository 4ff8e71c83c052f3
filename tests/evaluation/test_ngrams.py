"""Our counts beside sacreBLEU's own."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF

from evaluation.ngrams import bleu_counts, chrf_counts
from evaluation.scores import score

LINES = st.text("ab \u00a0\0😀", max_size=24)
SIDES = st.integers(2, 4).flatmap(lambda sides: st.lists(st.tuples(*[LINES] * sides), min_size=1, max_size=6))


@settings(max_examples=300)
@given(SIDES)
def test_every_rows_counts_are_sacrebleus(rows):
    hypotheses, *references = sides = list(map(list, zip(*rows, strict=True)))
    assert bleu_counts(sides).tolist() == BLEU(tokenize="none")._extract_corpus_statistics(hypotheses, references)
    chrf = CHRF()
    assert chrf_counts(sides, chrf._compute_f_score).tolist() == chrf._extract_corpus_statistics(hypotheses, references)


def test_more_rows_than_a_slice_score_as_in_sacrebleu():
    sides = [[f"Row {n % step}, of {n * step}: it's {n % 5}.5 " for n in range(450)] for step in (3, 4, 7)]
    for ours, metric in zip(score(sides[0], sides[1:], "en"), (BLEU(), CHRF()), strict=True):
        assert ours["value"] == pytest.approx(metric.corpus_score(sides[0], sides[1:]).score)
        assert ours["signature"] == str(metric.get_signature())
