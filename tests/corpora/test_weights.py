import pytest

from corpora.settings import Sampling
from corpora.weights import sampling_weights

SOURCES = [{"en": 600}, {"en": 300}, {"de": 100}, {"en": 40, "de": 60}, {"fr": 500, "en": 300}]


def test_weights_match_a_calculation_by_hand():
    weights = sampling_weights(Sampling(), SOURCES, ["en"])
    assert weights["languages"] == pytest.approx({"en": 30 / 40, "de": 10 / 40})
    ratio = 8**0.3
    total = 1.5 * (1 + ratio)
    assert weights["directions"] == pytest.approx(
        {"en-de": 1 / total, "de-en": 0.5 / total, "en-fr": ratio / total, "fr-en": 0.5 * ratio / total}
    )
    bitext = 0.9**0.3
    assert weights["tasks"] == pytest.approx(
        {"mono": 1 / (2 + bitext), "dict": 1 / (2 + bitext), "bitext": bitext / (2 + bitext)}
    )


def test_a_task_without_data_or_outside_the_variant_has_no_weight():
    assert sampling_weights(Sampling(), SOURCES[:3], [])["tasks"] == {"mono": 1, "dict": 0, "bitext": 0}
    assert sampling_weights(Sampling(), SOURCES, ["en"], ["mono", "dict"])["tasks"] == {
        "mono": 0.5,
        "dict": 0.5,
        "bitext": 0,
    }


def test_unimax_is_even_but_stops_small_languages_at_their_epochs():
    sizes = [{"en": 10_000}, {"de": 1000}, {"sw": 50}]
    weights = sampling_weights(Sampling(unimax_epochs=2), sizes, [], budget=3100)
    assert weights["languages"] == pytest.approx({"sw": 100 / 3100, "de": 1500 / 3100, "en": 1500 / 3100})
