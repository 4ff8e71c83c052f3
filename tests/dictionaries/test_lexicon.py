from collections import Counter

import numpy as np
import pytest

from corpora.pieces import load_pieces
from corpora.vocabulary import Vocabulary
from tests.support import Project, dictionary, mono
from training.batches.lexicon import replace_words
from training.batches.maker import Sequences
from training.batches.schedule import noise_keys
from training.settings import NoiseSettings
from training.streams import load_noise

LISTS = {
    "de": [
        "cat\tkatze",
        "cat\tkater",
        "cat\tmieze",
        "dog\thund",
        "taxi\ttaxi",
        "ice\teis",
        "ice cream\tspeiseeis",
        "street\tstraße",
    ],
    "fr": ["cat\tchat", "well-known\tconnu,"],
    "zh": ["library\t图书馆", "book\t图书", "duck\t鸭"],
}


@pytest.fixture(scope="module")
def replace(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("lexicon"))
    sources = [mono(project.write("de.txt", [f"Der Hund sieht {n} große Enten (oder mehr)." for n in range(50)]), "de")]
    sources += [dictionary(project.write(f"{code}.tsv", lines), ("en", code)) for code, lines in LISTS.items()]
    outputs = project.prepare(sources, "snapshot")["outputs"]
    model, languages = load_pieces(outputs["tokenizer"]), Vocabulary.of(outputs["tokenizer"]).languages
    noise = load_noise(NoiseSettings(), outputs["tokenizer"], outputs["lexicon"])

    def replace(text, language, probability=1.0, count=1, max_tokens=1000):
        blocks = Sequences.join([model.encode([text])] * count)
        traits = np.full(count, languages.index(language)), np.full(count, language == "zh"), noise_keys(0, count, 1, 0)
        tokens, offsets, _ = replace_words(
            blocks.tokens, blocks.offsets, *traits, noise.kinds, noise.lexicon, probability, max_tokens
        )
        return Counter(model.decode(ids.tolist()).lower() for ids in Sequences(tokens, offsets))

    return replace


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("A DOG, a Dog and a dog.", "en", "a hund, a hund and a hund."),
        ("(dog) dogs hotdog dog's", "en", "( hund) dogs hotdog dog's"),
        ("taxi", "en", "taxi"),
        ("ice cream, ice, cream ice cold", "en", "speiseeis, eis, cream eis cold"),
        ("well-known", "en", "connu"),
        ("STRASSE Straße dog", "de", "street street dog"),
        ("我去图书馆看图书和鸭。", "zh", "我去 library看 book和 duck。"),
    ],
)
def test_words_are_found_and_replaced(replace, text, language, expected):
    assert list(replace(text, language)) == [expected]


def test_the_rate_holds_and_languages_are_drawn_evenly(replace):
    shares = {text: count / 20_000 for text, count in replace("cat", "en", 0.4, 20_000).items()}
    assert shares == pytest.approx(
        {"cat": 0.6, "chat": 0.2, "katze": 0.2 / 3, "kater": 0.2 / 3, "mieze": 0.2 / 3}, abs=0.01
    )


def test_english_is_the_pivot_and_no_word_stays_in_its_language(replace):
    shares = {text: count / 4000 for text, count in replace("Katze", "de", count=4000).items()}
    assert shares == pytest.approx({"cat": 0.5, "chat": 0.5}, abs=0.03)


def test_a_translation_that_would_overflow_the_block_is_not_made(replace):
    assert list(replace("book", "en", max_tokens=6)) == ["book"]


def test_traditional_entries_match_simplified_text_and_a_language_without_any_is_named(project):
    sources = [
        mono(project.write("zh.txt", ["学", "国", "山", "水"]), "zh"),
        mono(project.write("sw.txt", ["Nyumba kubwa."]), "sw"),
    ]
    words = dictionary(project.write("en-zh.txt", ["study 學", "country 國"]), ("en", "zh"))
    result = project.prepare([*sources, words], "snapshot", validation={"share": 0})
    assert {code: facts["dictionary_coverage"] for code, facts in result["languages"].items()} == {"zh": 0.5, "sw": 0}
    assert any("No dictionary covers sw" in warning for warning in result["warnings"])
