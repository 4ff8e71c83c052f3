import lzma
import random
import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from corpora.pieces import load_pieces
from corpora.sample import draw_sample
from corpora.settings import TokenizerSettings
from corpora.shards import read_tokens, text_sources
from corpora.text import normalise
from corpora.tokenize import encode
from corpora.vocabulary import EOS, UNK
from storage.errors import UserError
from tests.support import NTREX, bitext, mono, needs_shared, ntrex, rows


def english(count, seed=0):
    pick = random.Random(seed)
    words = ["".join(pick.choices("abcdefghiklmnoprstuw", k=pick.randint(2, 8))) for _ in range(500)]
    return [" ".join(["the", *pick.choices(words, k=8)]) for _ in range(count)]


def ours(result, lines):
    return encode(load_pieces(result["outputs"]["tokenizer"]), normalise(pl.Series(lines), keep_lines=False)).tolist()


@pytest.fixture(scope="module")
def plain(twenty_languages):
    return AutoTokenizer.from_pretrained(twenty_languages["models"][0]["path"])


@needs_shared
@pytest.mark.parametrize("language", NTREX)
def test_plain_transformers_gives_our_ids(twenty_languages, plain, language):
    lines = lzma.decompress(ntrex(language).read_bytes()).decode().removesuffix("\r\n").split("\r\n")
    encoded = plain(lines)["input_ids"]
    assert len(lines) == 1997
    assert np.concatenate(encoded).tolist() == ours(twenty_languages, lines)
    assert (
        plain.batch_decode(encoded, skip_special_tokens=True) == normalise(pl.Series(lines), keep_lines=False).to_list()
    )


@needs_shared
@given(
    st.lists(
        st.sampled_from(["<s>", "</s>", "<mask>", "[en]", "<0x41>", "<unk>", "▁", " ", "\t", "www", "000"])
        | st.text(max_size=3)
    )
)
def test_text_that_spells_special_tokens_stays_text(twenty_languages, plain, parts):
    ids = plain("".join(parts))["input_ids"]
    assert ids == ours(twenty_languages, ["".join(parts)])
    assert all(UNK < n < 6000 for n in ids[:-1])


@needs_shared
def test_ids_are_laid_out_as_in_mbart(plain):
    tokens = plain.convert_ids_to_tokens(range(len(plain)))
    assert tokens[:4] == ["<s>", "<pad>", "</s>", "<unk>"]
    assert tokens[6000:6021] == [*(f"[{language}]" for language in sorted(NTREX)), "[spare0]"]
    assert (tokens[-1], len(tokens) % 64) == ("<mask>", 0)


def test_rare_scripts_and_joiners_round_trip(project):
    samples = {"zh": "鸭子在游泳", "si": "ශ්\u200dරී ලංකා", "fa": "می\u200cروم x²"}
    sources = [mono(project.write("en.txt", english(2000)))]
    sources += [mono(project.write(f"{code}.txt", [text]), code) for code, text in samples.items()]
    result = project.prepare(sources, "snapshot")
    model = load_pieces(result["outputs"]["tokenizer"])
    assert [rows(source) for source in result["sources"][1:]] == [[text] for text in samples.values()]
    for text in [*samples.values(), "未见过的字"]:
        assert UNK not in ours(result, [text])
        assert model.decode(ours(result, [text])) == text
    assert [model.spellings()[n] for n in model.encode(["the"])[:-1]] == [b" the"]


def test_the_sample_is_bounded_seeded_and_hears_small_languages(project):
    nepali = [f"नेपाली वाक्य संख्या {n}" for n in range(100)]
    result = project.prepare(
        [mono(project.write("en.txt", english(100_000))), mono(project.write("ne.txt", nepali), "ne")]
    )
    sources = [text_sources(output)[0] for output in result["outputs"]["text"].values()]
    first, again, other = (draw_sample(sources, TokenizerSettings(sample="50kB", seed=seed)) for seed in (1, 1, 2))
    sizes = {language: len("".join(lines).encode()) for language, lines in first.items()}
    assert first == again != other
    assert 49_000 < sum(sizes.values()) <= 50_000
    assert sizes["ne"] / sizes["en"] == pytest.approx(
        (result["sources"][1]["bytes"] / result["sources"][0]["bytes"]) ** 0.5, rel=0.1
    )


@pytest.mark.parametrize(("lines", "size"), [(english(20), 32_000), ([chr(0x4E00 + n) * 3 for n in range(500)], 300)])
def test_a_size_that_does_not_fit_names_one_that_does(project, lines, size):
    source = mono(project.write("a.txt", lines), filters="none")
    with pytest.raises(UserError, match=r"tokenizer\.vocab_size") as raised:
        project.prepare([source], "snapshot", tokenizer={"vocab_size": size})
    assert not list(project.home.glob("outputs/tokenizer/*"))
    usable = int(re.search(r"Use at \w+ (\d+)", str(raised.value))[1])
    assert project.prepare([source], "snapshot", tokenizer={"vocab_size": usable})["tokenizer"]["pieces"] == usable


def test_token_shards_hold_every_pair_once_and_validation_is_stable(project):
    def splits(count):
        pairs = [f"{line}\t{line[::-1]}" for line in english(count)]
        result = project.prepare([bitext(project.write("a.tsv", pairs * 3))], "snapshot", validation={"share": 0.1})
        tokens, model = result["outputs"]["tokens"]["bitext-en-de"], load_pieces(result["outputs"]["tokenizer"])
        found = {}
        for split in ("train", "valid"):
            sides = [read_tokens(tokens, split, language) for language in ("en", "de")]
            texts = [
                [model.decode(ids.tolist()) for ids in np.split(side, np.flatnonzero(side == EOS) + 1)[:-1]]
                for side in sides
            ]
            found[split] = ["\t".join(pair) for pair in zip(*texts, strict=True)]
        assert sorted(found["train"] + found["valid"]) == sorted(pairs)
        assert result["sources"][0]["tokens"]["en"] == sum(
            len(model.encode(pair.split("\t")[:1])) - 1 for pair in found["train"]
        )
        return set(found["valid"])

    small, grown = splits(400), splits(600)
    assert 20 < len(small) < 60
    assert small < grown


def test_the_next_snapshot_keeps_the_tokenizer_until_told_otherwise(project):
    def prepare(seed, options=None, **keys):
        return project.prepare([mono(project.write("a.txt", english(200, seed)))], "snapshot", options, **keys)

    first, second = prepare(1), prepare(2)
    assert first["snapshot"] != second["snapshot"]
    assert first["tokenizer"] == second["tokenizer"]
    assert prepare(2, {"new_tokenizer": True})["tokenizer"] != first["tokenizer"]
    assert prepare(2, tokenizer={"vocab_size": 400})["tokenizer"]["pieces"] == 400
