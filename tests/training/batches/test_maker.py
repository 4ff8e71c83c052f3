"""The data here is numbered: every word is a fresh id followed by one continuation id, so noise can be read off."""

import ast
import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import ROOT
from training.batches.blocks import BOS, EOS, pack
from training.batches.maker import BatchMaker, Noise, Part, Stream
from training.batches.masking import INSIDE_WORD, WORD_START, draw_spans, poisson_table

SIZE = 400_000
SUFFIX, SOURCE_TAG, TARGET_TAG, MASK = 4, SIZE - 3, SIZE - 2, SIZE - 1
KINDS = np.full(SIZE, WORD_START, np.uint8)
KINDS[SUFFIX] = INSIDE_WORD


def numbered(lengths, first=10):
    words = iter(range(first, SIZE))
    return np.array(
        [token for length in lengths for token in [*(t for _ in range(length) for t in (next(words), SUFFIX)), EOS]],
        np.int32,
    )


def split(tokens):
    return [tuple(sentence) for sentence in np.split(tokens, np.flatnonzero(tokens == EOS) + 1)[:-1]]


def maker(source, target=None, block=512, ratio=0.35, random_share=0.0, seed=1, **traits):
    part = Part(source, source if target is None else target, pack(source, target, block, None)[0])
    return BatchMaker(
        [Stream("s", 1, [part], SOURCE_TAG, TARGET_TAG, **traits)],
        Noise(KINDS, ratio, 3.5, random_share, 0.4, None, len(KINDS) - 1),
        seed,
    )


TEXT = numbered(np.random.default_rng(0).integers(5, 30, 8000))


def reference_noise(units, ratio, random):
    """The published procedure on a plain list: the share of units removed, and the masks that are left."""
    lengths = []
    while sum(lengths) < math.ceil(ratio * units):
        lengths.append(min(random.poisson(3.5), math.ceil(ratio * units) - sum(lengths)))
    spans = [length for length in lengths if length]
    starts = random.choice(units, len(spans), replace=False)
    inside = {
        unit
        for start, length in zip(starts, spans, strict=True)
        for unit in range(start + 1, min(start + length, units))
    }
    return len(inside | set(starts)) / units, len(set(starts) - inside) + lengths.count(0)


def test_masking_agrees_with_the_published_procedure():
    batch, random = maker(TEXT).batch(0, 1500), np.random.default_rng(0)
    units = [int((target[1:-1] != SUFFIX).sum()) for target in batch.target]
    left = sum(int((~np.isin(source[1:-1], [SUFFIX, MASK])).sum()) for source in batch.source)
    share, masks = np.mean([reference_noise(count, 0.35, random) for count in units], axis=0)
    assert 1 - left / sum(units) == pytest.approx(share, abs=0.002)
    assert 1 - left / sum(units) == pytest.approx(0.305, abs=0.005)
    assert (batch.source.tokens == MASK).sum() / 1500 == pytest.approx(masks, rel=0.015)


def test_span_lengths_are_poisson_and_fill_the_budget():
    spans, free = np.empty((2, 4_000_000), np.int64)
    empty = draw_spans(len(spans), 0.35, poisson_table(3.5), np.array([7], np.uint64), spans, free)
    counts = np.bincount(spans)
    counts[0] = empty
    assert spans.sum() == 1_400_000
    assert counts[:9] / counts.sum() == pytest.approx(
        [math.exp(-3.5) * 3.5**k / math.factorial(k) for k in range(9)], abs=0.002
    )


def test_a_tenth_of_spans_become_random_tokens():
    plain, mixed = (maker(TEXT, random_share=share).batch(0, 1000).source.tokens for share in (0.0, 0.1))
    assert 1 - (mixed == MASK).sum() / (plain == MASK).sum() == pytest.approx(0.115, abs=0.015)  # insertions round up


@pytest.mark.parametrize("unspaced", [False, True])
def test_whole_words_are_masked_unless_the_script_is_unspaced(unspaced):
    tokens = maker(TEXT, unspaced=unspaced).batch(0, 200).source
    whole = [(source == SUFFIX).sum() == ((source >= 10) & (source < SOURCE_TAG)).sum() for source in tokens]
    assert all(whole) != unspaced


def test_targets_are_never_altered_and_frames_are_mbarts():
    made = maker(TEXT, random_share=0.1, permute=True)
    batch = made.batch(0, made.streams[0].size)
    assert {(source[0], source[-1]) for source in batch.source} == {(BOS, SOURCE_TAG)}
    assert {(target[0], target[-2], target[-1]) for target in batch.target} == {(BOS, EOS, TARGET_TAG)}
    bodies = sorted((target[1:-1] for target in batch.target), key=lambda body: body[0])
    assert np.array_equal(np.concatenate(bodies), TEXT)


def test_sentences_are_permuted_uniformly():
    sources = maker(numbered([1, 2, 3]), ratio=0, permute=True).batch(0, 6000).source
    orders = Counter(tuple(split(source[1:-1])) for source in sources)
    assert {tuple(sorted(order)) for order in orders} == {tuple(split(numbered([1, 2, 3])))}
    assert list(orders.values()) == pytest.approx([1000] * 6, abs=100)


@given(st.lists(st.tuples(st.integers(1, 12), st.integers(1, 12)), max_size=40), st.booleans())
def test_both_sides_of_a_packed_pair_stay_together(lengths, permute):
    source, target = (numbered([1, *(pair[side] for pair in lengths)], 10 + 1000 * side) for side in (0, 1))
    partner = {s: t for s, t in zip(split(source), split(target), strict=True) if max(len(s), len(t)) <= 22}
    made = maker(source, target, block=24, ratio=0, permute=permute)
    batch, seen = made.batch(0, made.streams[0].size), []
    for noised, clean in zip(batch.source, batch.target, strict=True):
        sentences = split(noised[1:-1])
        assert [partner[sentence] for sentence in (sorted(sentences) if permute else sentences)] == split(clean[1:-1])
        assert max(len(noised), len(clean)) <= 24
        seen += sentences
    assert sorted(seen) == sorted(partner)
    assert pack(source, target, 24, None)[1] == len(lengths) + 1 - len(partner)


@given(st.lists(st.integers(1, 30), min_size=1), st.integers(8, 40), st.none() | st.integers(1, 3))
def test_packing_loses_no_token_and_cuts_only_overlong_sentences(lengths, block, most):
    tokens = numbered(lengths)
    spans = pack(tokens, None, block, most)[0][:, 0].tolist()
    assert [0, *(end for _, end in spans)] == [*(start for start, _ in spans), len(tokens)]
    bounds = list(pairwise([0, *(np.flatnonzero(tokens == EOS) + 1)]))
    for start, end in spans:
        assert end - start + (tokens[end - 1] != EOS) <= block - 2
        assert (tokens[start:end] == EOS).sum() <= (most or block)
        assert all(last - first > block - 2 for first, last in bounds if first < end < last)


def test_a_batch_depends_only_on_seed_and_position():
    first = 90_000 * 1024
    whole = maker(TEXT, permute=True).batch(first, 8)
    slices = [maker(TEXT, permute=True).batch(first + start, count) for start, count in [(0, 3), (3, 5)]]
    assert np.array_equal(whole.source.tokens, np.concatenate([part.source.tokens for part in slices]))
    assert np.array_equal(whole.target.tokens, np.concatenate([part.target.tokens for part in slices]))
    assert not np.array_equal(whole.source.tokens, maker(TEXT, seed=2, permute=True).batch(first, 8).source.tokens)


def test_the_package_is_valid_python_3_10():
    paths = list((ROOT / "training/batches").glob("*.py"))
    assert len([ast.parse(path.read_text(), feature_version=(3, 10)) for path in paths]) > 5
