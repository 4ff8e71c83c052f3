from collections import Counter

import numpy as np
import pytest

from corpora.pieces import load_pieces
from corpora.shards import read_tokens
from corpora.vocabulary import EOS, Vocabulary
from tests.support import QUICK, run_recipe
from training.pretraining import load_data
from training.settings import PretrainSettings
from training.streams import Packing


@pytest.fixture
def make(demo_data, tmp_path):
    def make(**noise):
        outputs = demo_data["outputs"]
        settings = PretrainSettings(
            model={}, pretraining={"noise": noise}, sampling={}, objectives=["mono", "dict", "bitext"]
        )
        return load_data(
            settings,
            Packing(tmp_path, 128, None),
            outputs["tokenizer"],
            list(outputs["tokens"].values()),
            outputs["lexicon"],
        )

    return make


def test_sampled_frequencies_match_weights_worked_out_from_the_counts(demo_data, make):
    tokens = [source["tokens"] for source in demo_data["sources"] if source["kind"] != "dictionary"]
    mono = {language: count for each in tokens if len(each) == 1 for language, count in each.items()}
    pairs = {(set(each) - {"en"}).pop(): sum(each.values()) for each in tokens if len(each) == 2}
    own, other = sum(mono.values()) ** 0.3, sum(pairs.values()) ** 0.3
    expected = {}
    for language, count in mono.items():
        share = own / (2 * own + other) * count**0.5 / sum(size**0.5 for size in mono.values())
        expected["mono", language, language] = expected["dict", language, language] = share
    for language, count in pairs.items():
        share = other / (2 * own + other) * count**0.3 / sum(size**0.3 for size in pairs.values())
        expected["bitext", "en", language], expected["bitext", language, "en"] = share * 2 / 3, share / 3

    maker, vocabulary = make().train, Vocabulary.of(demo_data["outputs"]["tokenizer"])
    batch, name = maker.batch(12_345, 20_000), {vocabulary.tag(language): language for language in vocabulary.languages}
    seen = Counter(
        (maker.streams[stream].name.split("/")[0], name[source[-1]], name[target[-1]])
        for stream, source, target in zip(batch.streams, batch.source, batch.target, strict=True)
    )
    assert {key: count / 20_000 for key, count in seen.items()} == pytest.approx(expected, abs=0.001)


def test_dictionary_noise_changes_its_own_sources_only_and_reports_the_real_rate(demo_data, make):
    data, model = make(mask_ratio=0, permute=False), load_pieces(demo_data["outputs"]["tokenizer"])
    batch, words, kept = data.train.batch(0, 4000), 0, 0
    for stream, source, target in zip(batch.streams, batch.source, batch.target, strict=True):
        name = data.train.streams[stream].name
        if name.startswith("mono"):
            assert np.array_equal(source, target)
        elif name == "dict/ru":  # every toy Russian word has an entry, and no other language is Cyrillic
            words += len(model.decode(target[:-1].tolist()).split())
            kept += sum("а" <= word[1:2] <= "я" for word in model.decode(source[:-1].tolist()).split())
    assert 1 - kept / words == pytest.approx(0.4, abs=0.015)
    assert data.facts["replaced_words"]["ru"] == pytest.approx(1 - kept / words, abs=0.005)
    assert data.facts["replaced_words"]["en"] < 0.32  # 'the' has no entry


def test_every_target_is_clean_training_text_in_its_tags_language(demo_data, make):
    def sentences(tokens):
        return {tuple(ids) for ids in np.split(tokens, np.flatnonzero(tokens == EOS) + 1)[:-1]}

    vocabulary, known = Vocabulary.of(demo_data["outputs"]["tokenizer"]), {}
    for tokens in demo_data["outputs"]["tokens"].values():
        for language in tokens.facts["languages"]:
            known.setdefault(vocabulary.tag(language), set()).update(sentences(read_tokens(tokens, "train", language)))
    data = make()
    assert all(sentences(target[1:-1]) <= known[target[-1]] for target in data.train.batch(0, 500).target)
    assert not any(sentences(target[1:-1]) & known[target[-1]] for target in data.valid.batch(0, 100).target)


def test_variants_choose_objectives_and_share_a_budget(demo_home):
    result = run_recipe(
        "demo", demo_home, "scores", assignments=[*QUICK, "tasks=[]"], variants=["mbart", "no-dictionary", "random"]
    )
    mbart, no_dictionary, random = (model["training"] for model in result["models"])
    assert [{name.split("/")[0] for name in facts["validation"]["losses"]} for facts in (mbart, no_dictionary)] == [
        {"mono"},
        {"mono", "bitext"},
    ]
    assert (mbart["steps"], no_dictionary["steps"], random.get("steps")) == (6, 6, None)
