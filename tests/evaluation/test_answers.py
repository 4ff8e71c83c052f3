import json
import lzma
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from arabert.preprocess import ArabertPreprocessor
from hypothesis import given, settings
from hypothesis import strategies as st
from torchmetrics.functional.text import squad as squad_scorer

from evaluation import answering
from evaluation.answer_scores import score_answers
from evaluation.answering import hold_out
from flows.plan import make_plan
from flows.request import make_request
from storage.errors import UserError
from tests.evaluation.cards import run_card
from tests.support import DATA, Project, mono, needs_shared, paradise, run_recipe
from training.answerers import Answerer
from training.hardware import Hardware
from training.settings import Spans
from training.windows import Question

CPU = Hardware(torch.device("cpu"), torch.float32)
ARABERT = ArabertPreprocessor("araelectra-base-discriminator", remove_html_markup=False).preprocess
QUICK = ["pretraining.steps=20", "answering.steps=4", "tasks.toy.rows={train: [0, 60], test: [0, 30]}"]
PHRASES = st.lists(st.sampled_from(["The", "an", "cat", "cat's", "قِطّة", "قطة،", "3.5", "٣", "A-b"]), max_size=5).map(
    " ".join
)


def squad(path):
    articles = json.loads(lzma.decompress((DATA / path).read_bytes()))["data"]
    return {
        qa["id"]: Question(
            p["context"], qa["question"], *([a[key] for a in qa["answers"]] for key in ("text", "answer_start"))
        )
        for article in articles
        for p in article["paragraphs"]
        for qa in p["qas"]
    }


def independent_scores(predictions, questions, change=str):
    guesses = [{"id": str(n), "prediction_text": change(text)} for n, text in enumerate(predictions)]
    truths = [{"id": str(n), "answers": {"text": list(map(change, q.answers))}} for n, q in enumerate(questions)]
    return [float(value) for value in squad_scorer(guesses, truths).values()]


def plain_answer(model, tokenizer, question, length=384, overlap=128):
    """As transformers' own examples search: the 20 best starts and ends of each window."""
    options = {"truncation": "only_second", "max_length": length, "stride": overlap, "return_overflowing_tokens": True}
    windows, found = tokenizer(question.question.strip(), question.context, return_offsets_mapping=True, **options), []
    for n, offsets in enumerate(windows["offset_mapping"]):
        with torch.no_grad():
            output = model.eval()(**{key: torch.tensor([windows[key][n]]) for key in tokenizer.model_input_names})
        inside = [place for place, text in enumerate(windows.sequence_ids(n)) if text == 1]
        starts, ends = output.start_logits[0].tolist(), output.end_logits[0].tolist()
        firsts, lasts = (sorted(inside, key=logits.__getitem__)[-20:] for logits in (starts, ends))
        found += [(starts[a] + ends[b], offsets[a][0], offsets[b][1]) for a in firsts for b in lasts if 0 <= b - a < 30]
    return question.context[slice(*max(found)[1:])]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    home = tmp_path_factory.mktemp("araelectra")
    return run_recipe("demo-araelectra", home, "scores", assignments=QUICK, variants=["araelectra", "mlm", "random"])


def folder_of(result, variant, task):
    return Path(next(m["path"] for m in result["models"] if (m["variant"], m["task"]) == (variant, task)))


@settings(max_examples=15)
@given(st.lists(st.tuples(PHRASES, st.lists(PHRASES.map("cat {}".format), min_size=1, max_size=3)), min_size=1))
def test_both_scorings_equal_an_independent_scorers(rows):
    predictions, questions = [guess for guess, _ in rows], [Question("cat", "", answers) for _, answers in rows]
    scores = {score["metric"]: score["value"] for score in score_answers(predictions, questions, "ar")}
    assert list(scores) == ["em", "f1", "em-arabert", "f1-arabert"]
    expected = independent_scores(predictions, questions) + independent_scores(predictions, questions, ARABERT)
    assert list(scores.values()) == pytest.approx(expected, abs=1e-3)


def test_other_languages_have_raw_scores_only_and_the_baseline_its_best_length():
    scores = score_answers(["b"], [Question("one two three four", "", ["one two"])], "ru")
    assert [(s["metric"], s["value"], s["copy_baseline"]) for s in scores] == [("em", 0, 100), ("f1", 0, 100)]


@pytest.mark.parametrize(
    ("answers", "starts", "span"),
    [
        (["a b"], [8], (8, 11)),
        ([" a b "], [7], (8, 11)),
        (["a b"], [99], (8, 11)),
        (["a  b"], [-1], (0, 3)),
        (["x", "", "c d"], [0, 0, 0], (4, 7)),
        (["x"], [0], None),
    ],
)
def test_an_answer_is_found_nearest_to_its_offset(answers, starts, span):
    assert Question("a b c\u00a0d a b", "", answers, starts).answer_span() == span


@needs_shared
@pytest.mark.parametrize(("split", "count"), [("train", 693), ("test", 702)])
def test_no_arcd_question_is_lost_and_labels_lead_back_to_the_answers(demo, split, count):
    questions = list(squad(f"qa/arcd/arcd-{split}.json.xz").values())
    faulty = [q for q in questions if not q.context.startswith(q.answers[0], q.starts[0])]
    answerer = Answerer.load(folder_of(demo, "araelectra", "toy"))
    windows = Answerer(None, answerer.tokenizer, "arabert", Spans(max_tokens=2000)).windows(questions)
    labels, lost = windows.labels(questions)
    assert (len(questions), len(faulty), len(lost)) == (count, 3, 0)
    short = Answerer(None, answerer.tokenizer, "arabert", Spans(max_tokens=126)).windows(questions)
    assert len(set(short.question[short.labels(questions)[0].any(1)])) == count
    spans = {windows.question[n]: windows.span(n, *label) for n, label in enumerate(labels) if label.any()}
    for n, question in enumerate(questions):
        found, wanted = (
            ARABERT(text).replace(" ", "") for text in (question.context[slice(*spans[n])], question.answers[0])
        )
        assert wanted in found
        assert wanted or question.answers[0] in question.context[slice(*spans[n])]
        assert len(found) < len(wanted) + 12


@given(st.integers(0, 80), st.integers(0, 40), st.integers(1, 200), st.data())
def test_windows_fit_and_one_holds_any_short_answer(demo, words, asked, stride, data):
    tokenizer = Answerer.load(folder_of(demo, "araelectra", "toy")).tokenizer
    start = data.draw(st.integers(0, words))
    question = Question("ب " * start + "تَ تُ تِ" + " ب" * (words - start), "ج " * asked, ["تَ تُ تِ"], [2 * start])
    windows = Answerer(None, tokenizer, "arabert", Spans(max_tokens=20, stride=stride, max_answer=3)).windows(
        [question]
    )
    assert windows.encoded.lengths.max() <= 20
    found = {windows.span(n, *label) for n, label in enumerate(windows.labels([question])[0]) if label.any()}
    assert found == {question.answer_span()}


@pytest.mark.parametrize("kind", ["bert", "roberta", "distilbert", "albert"])
def test_any_encoder_answers_as_its_own_forward_pass_does(demo, tmp_path, kind):
    shutil.copytree(folder_of(demo, "random", None), tmp_path, dirs_exist_ok=True)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    tokenizer.model_input_names = ["input_ids", "attention_mask", *["token_type_ids"] * (kind != "distilbert")]
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), pad_token_id=1, initializer_range=0.5, **sizes
    )
    torch.manual_seed(0)
    (model := transformers.AutoModelForQuestionAnswering.from_config(config)).save_pretrained(tmp_path)
    words = [piece for piece in sorted(tokenizer.get_vocab()) if piece.isalpha() and len(piece) > 2]
    questions = [Question(" ".join(words[n : n + 3 + 4 * n]), words[n]) for n in range(10)]
    spans = Answerer.load(tmp_path, Spans(max_tokens=20, stride=8)).answer(questions, CPU)
    assert [q.context[a:b] for q, (a, b) in zip(questions, spans, strict=True)] == [
        plain_answer(model, tokenizer, question, 20, 8) for question in questions
    ]


def test_held_out_questions_share_no_context_with_training():
    kept, held_out = hold_out([Question(str(n // 3), str(n)) for n in range(90)])
    assert (len(kept), len(held_out), {q.context for q in kept} & {q.context for q in held_out}) == (81, 9, set())


def test_the_demo_compares_variants_at_equal_compute_and_keeps_the_best_rate(demo):
    facts = {(m["variant"], m["task"]): m["training"] for m in demo["models"]}
    assert (facts["araelectra", None]["steps"], facts["mlm", None]["steps"]) == (20, 22)
    tuned = facts["araelectra", "toy"]
    assert [one["learning_rate"] for one in tuned["search"]] == [0.001, 0.002, 0.003]
    assert tuned["validation"]["f1"] == max(one["f1"] for one in tuned["search"])
    assert [(t["name"], t["columns"]) for t in demo["tables"]] == [
        (name, ["toy EM", "toy F1"]) for name in ("answers-arabert", "answers-raw")
    ]
    generator = transformers.AutoModelForMaskedLM.from_pretrained(folder_of(demo, "araelectra", None) / "generator")
    card = run_card(folder_of(demo, "araelectra", None), text="بَا تو")
    assert torch.equal(generator.generator_lm_head.weight, card["model"].get_input_embeddings().weight)
    assert len(transformers.pipeline("fill-mask", str(folder_of(demo, "mlm", None)))("با [MASK] تو")) == 5
    assert card["result"].shape == (1, len(card["tokenizer"]("با تو").input_ids))


def test_the_card_the_command_and_the_evaluation_give_one_answer(demo, tmp_path):
    folder = folder_of(demo, "araelectra", "toy")
    (generated,) = Path(demo["home"]).glob("outputs/questions/*/questions.test.json")
    paragraph = next(one for one in json.loads(generated.read_bytes())["data"][0]["paragraphs"] if one["qas"])
    context, asked = paragraph["context"], paragraph["qas"][0]
    expected = json.loads(Path(demo["scores"][0]["predictions"]).read_bytes())[asked["id"]]
    assert ARABERT(run_card(folder, question=asked["question"], context=context)["result"]) == ARABERT(expected)
    (file := tmp_path / "context.txt").write_bytes(f"\ufeff{context}\r\n".encode())
    said = json.loads(paradise("answer", folder, "--question", asked["question"], "--context", file, "--json").stdout)
    assert said["answer"] == context[said["start"] : said["end"]] == expected
    file.write_bytes(context.encode("cp1256"))
    assert (
        "context.txt, or the question, is not UTF-8"
        in paradise("answer", folder, "--question=q", "--context", file, check=False).stderr
    )
    with pytest.raises(UserError, match="not fine-tuned to answer"):
        Answerer.load(folder_of(demo, "araelectra", None))


def test_a_search_that_is_stopped_goes_on_with_the_rate_it_had_reached(demo, monkeypatch):
    rates, finetune = [], answering._finetune

    def interrupted(work, options, rate, *more):
        rates.append(rate)
        if len(rates) == 2:
            raise KeyboardInterrupt
        return finetune(work, options, rate, *more)

    monkeypatch.setattr(answering, "_finetune", interrupted)
    options = {"assignments": [*QUICK, "answering.learning_rates=[0.003, 0.002, 0.001]"]}
    with pytest.raises(KeyboardInterrupt):
        run_recipe("demo-araelectra", Path(demo["home"]), "scores", **options)
    again = run_recipe("demo-araelectra", Path(demo["home"]), "scores", **options)["models"][1]["training"]["search"]
    assert rates == [0.003, 0.002, 0.002, 0.001]
    assert sorted(again, key=lambda one: one["learning_rate"]) == demo["models"][1]["training"]["search"]


def test_checkpoints_keep_their_preprocessing_and_stand_beside_the_papers_figures(demo):
    tuned = folder_of(demo, "araelectra", "toy")
    variants = {
        "again": {"checkpoint": str(tuned)},
        "bare": {"checkpoint": str(tuned), "comparable": False},
    }
    task = {"name": "arcd", "kind": "qa", "language": "ar", "test": "generated:arabic/questions.test.json"}
    settings = [f"variants={json.dumps(variants)}", f"tasks={json.dumps([task | {'rows': {'test': [0, 30]}}])}"]
    options = {"assignments": [*settings, "report.published=araelectra"], "variants": list(variants)}
    result = run_recipe("demo-araelectra", Path(demo["home"]), "scores", **options)
    assert [s["value"] for s in result["scores"][:4]] == [s["value"] for s in demo["scores"][:4]]
    assert [Answerer.load(Path(model["path"])).normaliser for model in result["models"]] == ["arabert"] * 2
    papers, raw = ((Path(result["table_folder"]) / f"answers-{name}.md").read_text() for name in ("arabert", "raw"))
    assert ("| AraELECTRA (paper) | 35.3 | 68.6 |" in papers, "| bare‡ |" in papers, "paper)" in raw) == (
        True,
        True,
        False,
    )


def test_a_published_encoder_gets_the_normaliser_that_its_variant_names(demo, tmp_path):
    for name in ("config.json", "model.safetensors", "vocab.txt"):
        shutil.copy(folder_of(demo, "random", None) / name, tmp_path)
    variants = {"bare": {"checkpoint": str(tmp_path)}, "arabert-v1": {"checkpoint": str(tmp_path)}}
    options = {"assignments": [*QUICK, f"variants={json.dumps(variants)}", "answering.learning_rate=0.001"]}
    result = run_recipe("demo-araelectra", Path(demo["home"]), "scores", variants=list(variants), **options)
    assert [Answerer.load(folder_of(result, name, "toy")).normaliser for name in variants] == [None, "arabert"]
    assert [row["comparable"] for row in result["tables"][0]["rows"]] == [True, False]


def test_a_task_that_the_vocabulary_cannot_read_is_refused(demo, project):
    asked = {"id": 1, "question": "Кто?", "answers": [{"text": "кот", "answer_start": 0}]}
    path = project.write("ru.json", json.dumps({"data": [{"paragraphs": [{"context": "кот спит", "qas": [asked]}]}]}))
    task = {"name": "ru", "kind": "qa", "language": "ru", "trained_on": "toy", "test": path}
    options = {"assignments": [*QUICK, "languages+=ru", f"tasks+=[{json.dumps(task)}]"], "snapshot": demo["snapshot"]}
    with pytest.raises(UserError, match=r"erases 9.% of the 'ru' text"):
        run_recipe("demo-araelectra", Path(demo["home"]), "scores", **options)


def test_a_test_set_with_blanked_answers_gets_predictions_but_no_score(demo, project):
    asked = {"id": 1, "question": "من", "answers": [{"text": "", "answer_start": 0}]}
    path = project.write("blank.json", json.dumps({"data": [{"paragraphs": [{"context": "و", "qas": [asked]}]}]}))
    task = {"name": "blank", "kind": "qa", "language": "ar", "trained_on": "toy", "test": path}
    options = {"assignments": [*QUICK, f"tasks+=[{json.dumps(task)}]"], "snapshot": demo["snapshot"]}
    result = run_recipe("demo-araelectra", Path(demo["home"]), "scores", **options)
    (warning,) = result["warnings"]
    assert {score["task"] for score in result["scores"]} == {"toy"}
    assert json.loads(Path(warning.partition("no answers. The model's are in ")[2][:-1]).read_bytes()) == {"1": "و"}


def test_the_papers_recipe_knows_its_rivals_and_its_cost(tmp_path):
    request = make_request("araelectra", home=str(tmp_path), variants=["araelectra", "arabert-v2-base"])
    keys = {name: (one.normaliser, one.comparable) for name, one in request.recipe.all_variants.items()}
    assert [name for name in keys if not keys[name][1]] == [
        "arabert-v0.1",
        "arabert-v1",
        "arabert-v2-base",
        "arabert-v2-large",
    ]
    assert (keys["arabert-v0.2-large"], keys["arabic-bert-base"]) == (("arabert", True), (None, True))
    estimates = make_plan(request)["estimates"]
    assert estimates["pretraining_tokens"] == pytest.approx(2e6 * 256 * 512, rel=0.08)
    assert estimates["gpu_hours"]["pretraining"] == pytest.approx(2e6 * 256 * 512 * 0.69e9 / 350e12 / 3600, rel=0.1)


@pytest.mark.parametrize(
    ("recipe", "setting", "message"),
    [
        ("demo", "tokenizer.normaliser=arabert", "need `method: araelectra`"),
        ("demo", "variants.x.objectives=mlm", "not one of paradise's"),
        ("araelectra", "variants.x.objectives=dict", "not one of araelectra's"),
        ("araelectra", "variants.x={checkpoint: a/b, objectives: mlm}", "too many `objectives`"),
        ("araelectra", "pretraining.noise.mask_ratio=0.2", "pretraining: `noise` is for the method paradise"),
        ("araelectra", "tokenizer.vocab_size=9000", "Set it, or `vocabulary`, to null"),
    ],
)
def test_keys_that_would_do_nothing_are_refused(recipe, setting, message):
    with pytest.raises(UserError, match=message):
        make_request(recipe, assignments=[setting])


@pytest.mark.hub
@needs_shared
def test_a_published_model_scores_as_in_plain_transformers(tmp_path):
    name = "distilbert/distilbert-base-cased-distilled-squad"
    project = Project(tmp_path)
    path = "qa/xquad/xquad.en.json.xz"
    task = {"name": "xquad", "kind": "qa", "language": "en", "test": DATA / path}
    keys = {
        "method": "araelectra",
        "tasks": [task],
        "variants": {"distilbert": {"checkpoint": name}},
        "filters": "none",
    }
    result = project.prepare(
        [mono(project.write("a.txt", ["Some text."]))], "scores", {"variants": ["distilbert"]}, **keys
    )
    questions, ours = squad(path), json.loads(Path(result["scores"][0]["predictions"]).read_bytes())
    model, tokenizer = (
        kind.from_pretrained(name) for kind in (transformers.AutoModelForQuestionAnswering, transformers.AutoTokenizer)
    )
    plain = independent_scores([plain_answer(model, tokenizer, q) for q in questions.values()], questions.values())
    scores = [score["value"] for score in result["scores"]]
    print(f"ours {scores}, plain transformers {plain}")
    assert scores == pytest.approx(independent_scores([ours[key] for key in questions], questions.values()), abs=1e-3)
    assert scores == pytest.approx(plain, abs=1)
