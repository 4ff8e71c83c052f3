from tests.support import bitext, mono, rows

LEAK = "The river rose overnight."


def task(project, pairs, **keys):
    return {
        "name": "t",
        "languages": ["en", "de"],
        "test": project.write("test.tsv", ["\t".join(pair) for pair in pairs]),
        **keys,
    }


def test_held_out_text_is_removed_wherever_it_hides(project):
    sources = [
        bitext(
            project.write(
                "a.tsv",
                [
                    f"{LEAK}\tÜber Nacht kam die Flut.",
                    f"{LEAK.upper()}\tNachts stieg das Wasser.",
                    "A cat.\tEine Katze.",
                ],
            )
        ),
        bitext(project.write("b.tsv", [f"La rivière a monté cette nuit.\t{LEAK}", "Un chat.\tA cat."]), ("fr", "en")),
        mono(project.write("c.txt", [f"It rained all day. {LEAK} We left.", "The river rose, and we fled."])),
    ]
    found = project.prepare(sources, tasks=[task(project, [(LEAK, "Der Fluss stieg über Nacht.")])])["sources"]
    assert [source["dropped"] for source in found] == [{"contaminated": 2}, {"contaminated": 1}, {"contaminated": 1}]


def test_a_short_phrase_removes_only_its_own_copies(project):
    sources = [
        mono(project.write("a.txt", ["Thank you for the flowers."])),
        bitext(project.write("b.tsv", ["Thank you.\tDanke.", "Thank you.\tVielen Dank."])),
    ]
    found = project.prepare(sources, tasks=[task(project, [("Thank you.", "Danke.")])])["sources"]
    assert [rows(source) for source in found] == [["Thank you for the flowers."], [("Thank you.", "Vielen Dank.")]]


def test_unspaced_text_is_matched_inside_documents(project):
    source = mono(project.write("a.txt", ["他说：我明天要去图书馆学习。好的。", "我今天在家。"]), "zh")
    held = task(project, [("I will study in the library.", "我明天要去 图书馆学习")], languages=["en", "zh"])
    assert rows(project.one(source, tasks=[held])) == ["我今天在家。"]


def test_task_data_is_decontaminated_but_never_filtered(project):
    test = [(LEAK, "Der  Fluss stieg."), ("", ""), (LEAK, "Der  Fluss stieg.")]
    train = project.write("train.tsv", [f"{LEAK}\tAnders.", "12\t12", "12\t12", "A cat.\tEine Katze."])
    result = project.prepare([], "snapshot", tasks=[task(project, test, train=train, pretrain=True)])
    splits = result["outputs"]["translation"]["t"]
    assert rows(result["tasks"][-1]) == test
    assert result["sources"][0]["rows_kept"] == 2
    assert (splits["train"][0].path / "train.en.bin").read_bytes().count(b"\2\0") == 3


def test_unnormalised_training_data_is_matched_and_its_losses_are_reported(project):
    leak = "Cafe\u0301s open\xadly sell  coffee at night."
    train = project.write(
        "train.tsv", f"{leak}\tAnders.\nA cat.\tEine Katze.\nA dog.\tEin Hund.\n".encode() + b"b\xe4r\tB\xe4r\n"
    )
    result = project.prepare([], tasks=[task(project, [(leak, "Cafés verkaufen nachts Kaffee.")], train=train)])
    assert result["tasks"][0]["dropped"] == {"bad_utf8": 1, "contaminated": 1}
    assert any("t's training set has 1 unreadable" in warning for warning in result["warnings"])


def test_tokenised_and_shouted_copies_go_but_a_japanese_thank_you_stays(project):
    english = ["He said : we do n't cross the STRASSE at night .", "We cross it by day."]
    sources = [
        mono(project.write("a.txt", english)),
        mono(project.write("b.txt", ["本日はありがとうございます。"]), "ja"),
    ]
    held = task(project, [("We don't cross the Straße at night.", "ありがとうございます。")], languages=["en", "ja"])
    assert [source["dropped"] for source in project.prepare(sources, tasks=[held])["sources"]] == [
        {"contaminated": 1},
        {},
    ]
