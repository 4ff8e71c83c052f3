import json

from tests.support import mono, rows


def test_annotations_words_and_domains(project):
    pages = {
        "A marked page.": ("https://a.example/", ["noisy", "adult"]),
        "A listed site.": ("https://www.Bad.example:8080/x", None),
        "Some NAUGHTY, words here.": ("https://a.example/", None),
        "Naughtyish words are no match.": ("https://notbad.example/bad.example", ["header"]),
    }
    path = project.write(
        "a.jsonl",
        [json.dumps({"text": text, "url": url, "meta": {"notes": notes}}) for text, (url, notes) in pages.items()],
    )
    lists = {
        "words": project.write("words", "\ufeff# mine\r\nnaughty words\r\n\r\n坏词\r\n"),
        "domains": project.write("domains", ["bad.example"]),
    }
    sources = [
        mono(path, annotation_field="meta.notes", url_field="url"),
        mono(project.write("zh.txt", ["这有坏词啊", "这是naughty words啊", "这很好"]), "zh"),
    ]
    result = project.prepare(sources, filters={"language_id": None, "adult": lists})
    assert [rows(source) for source in result["sources"]] == [["Naughtyish words are no match."], ["这很好"]]
    assert result["sources"][0]["dropped"] == {"adult": 3}
    assert any("mono-zh has no `url_field`" in warning for warning in result["warnings"])
    assert project.one(sources[0])["dropped"] == {"adult": 1}
