import json
from pathlib import Path

import pytest
from transformers import AutoTokenizer, BertTokenizer

from corpora.pieces import load_pieces
from corpora.shards import read_tokens
from storage.errors import UserError
from tests.support import Project, mono, needs_shared, ntrex

PIECES = ["[PAD]", "the", "cat", "##s", ".", "The", "the", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "dog"]
LINES = ["The cats chase the dog.", "the cat [SEP] dogs"]
ENCODER = {"method": "araelectra", "filters": "none", "validation": {"share": 0}}


def with_vocabulary(project, content, lines=LINES):
    sources = [mono(project.write("a.txt", [*lines, "The cat" + " the dog" * 40]))]
    file = project.write("v.txt", content)
    return project.prepare(sources, "snapshot", tokenizer={"vocabulary": file}, **ENCODER)


@pytest.mark.parametrize("content", [PIECES, "\ufeff" + "\r\n".join(PIECES), [f"{p} " for p in PIECES] + ["", ""]])
def test_a_users_vocabulary_gives_berts_ids_however_it_was_saved(project, content):
    tokenizer = with_vocabulary(project, content)["outputs"]["tokenizer"]
    bert = BertTokenizer({piece: n for n, piece in enumerate(PIECES)}, do_lower_case=False, split_special_tokens=True)
    assert dict(AutoTokenizer.from_pretrained(tokenizer.path, split_special_tokens=True)(*LINES)) == dict(bert(*LINES))
    stored = [{2: 9, 9: 2}.get(n, n) for line in LINES for n in bert(line).input_ids[1:]]
    assert load_pieces(tokenizer).encode(LINES).tolist() == stored
    assert stored.count(2) == len(LINES)


def test_an_uncased_vocabulary_reads_capitals(project):
    tokenizer = with_vocabulary(project, [p for p in PIECES if p != "The"])["outputs"]["tokenizer"]
    assert AutoTokenizer.from_pretrained(tokenizer.path).tokenize("THE Cáts") == ["the", "cat", "##s"]


@pytest.mark.parametrize(
    ("content", "lines", "message"),
    [
        (PIECES[:-2], LINES, r"v\.txt lacks \[MASK\]"),
        ("\n".join(PIECES).encode("utf-16"), LINES, r"v\.txt is not UTF-8"),
        (PIECES, ["unheard words " * 50], "of the 'en' text into unknown tokens"),
    ],
)
def test_a_vocabulary_that_cannot_serve_is_refused(project, content, lines, message):
    with pytest.raises(UserError, match=message):
        with_vocabulary(project, content, lines)


def test_the_arabic_normaliser_may_not_erase_a_language(project):
    sources = [mono(project.write("a.txt", ["рыжая кошка спит"]), "ru"), mono(project.write("b.txt", ["قطة"]), "ar")]
    with pytest.raises(UserError, match="erases 100% of the 'ru' text"):
        project.prepare(sources, "snapshot", tokenizer={"normaliser": "arabert"}, **ENCODER)


@needs_shared
def test_training_repeats_exactly_and_reads_unspaced_scripts(tmp_path):
    sources = [mono(ntrex(language), language, rows=[0, 300]) for language in ("th", "ja", "hi", "de")]
    first, second = (Project(tmp_path / name).prepare(sources, "snapshot", **ENCODER) for name in "ab")
    assert first["snapshot"] == second["snapshot"]
    assert max(facts["byte_fallback_share"] for facts in first["languages"].values()) < 0.02
    assert "[UNK]" not in AutoTokenizer.from_pretrained(Path(first["tokenizer"]["model"]).parent).tokenize("การ" * 99)


@pytest.mark.parametrize("start", [{"id": 98}, {"id": "98"}, {"day": "2020-09-01"}])
def test_the_newest_rows_are_the_validation_split_also_after_an_earlier_build(project, start):
    rows = [{"id": n, "day": f"2020-0{8 + (n >= 98)}-01", "text": "new" if n >= 98 else "old"} for n in range(95, 103)]
    path = project.write("a.jsonl", [json.dumps({**row, "text": f"{row['text']} {row['id']}"}) for row in rows])
    project.prepare([mono(path, keep=list(start))], "snapshot", **ENCODER)
    outputs = project.prepare([mono(path, validation_from=start)], "snapshot", **ENCODER)["outputs"]
    for split, expected in {"train": (3, 0), "valid": (0, 5)}.items():
        text = load_pieces(outputs["tokenizer"]).decode(read_tokens(outputs["tokens"]["mono-en"], split, "en").tolist())
        assert (text.count("old"), text.count("new")) == expected
    for value, message in {500: "holds out no row", "2020-09-01": "needs a date", "1/9/2020": "neither"}.items():
        with pytest.raises(UserError, match=message):
            project.prepare([mono(path, validation_from={"id": value})], "snapshot", **ENCODER)
