"""With every default, clean translations stay and planted noise goes. `benchmarks.quality` has the full figures."""

import statistics

import numpy as np
import pytest

from benchmarks import quality, setup
from corpora.filters.alignment import MAX_THRESHOLD, choose_threshold
from tests.support import NTREX, needs_shared


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(setup, "WORK", tmp_path_factory.mktemp("work"))
        yield quality.Bench(tmp_path_factory.mktemp("quality")), setup.ntrex()


@needs_shared
@pytest.mark.parametrize("language", sorted({*NTREX, "ti"} - {"en"}))
def test_other_languages_go_and_true_pairs_stay(bench, language):
    found = bench[0].with_noise(bench[1], language, "other_language")
    assert found["true_kept"] >= 0.97
    assert found["noise_dropped"] >= 0.9


@needs_shared
def test_wrong_partners_go_and_true_pairs_stay(bench):
    found = [bench[0].with_noise(bench[1], language, "random") for language in setup.muse()]
    assert min(each["true_kept"] for each in found) >= 0.97
    assert statistics.mean(each["noise_dropped"] for each in found) >= 0.8


@needs_shared
def test_the_pair_score_agrees_with_people(bench):
    assert quality.paracrawl(bench[0])["weights_fitted_on_the_other_files"]["mean"] >= 0.78


@needs_shared
def test_short_sentences_and_tiny_word_lists_cost_no_true_pairs(bench):
    kept = quality.other_clean_sets(bench[0])
    assert min(share for name, share in kept.items() if name != "tico19 fr") >= 0.97  # that file holds misaligned units


@pytest.mark.parametrize("noise", [0, 0.1, 0.4])
def test_the_threshold_follows_the_share_of_noise(noise):
    random = np.random.default_rng(0)
    wrong, true = random.normal(-8, 2, int(20_000 * noise)), random.normal(2, 2, int(20_000 * (1 - noise)))
    threshold, estimate = choose_threshold(np.concatenate([wrong, true]), random.normal(-8, 2, 20_000), 0.02)
    assert estimate == pytest.approx(noise, abs=0.02)
    assert threshold <= MAX_THRESHOLD
    assert np.mean(true < threshold) <= 0.02
    assert np.sum(wrong < threshold) >= 0.9 * len(wrong)
