"""Refreshing against a loopback server, and the snapshots that come of it."""

import gzip
import json
import os
import shutil
from types import SimpleNamespace

import pytest

from benchmarks.direct import run_recipe
from flows.executor import Executor
from flows.gc import collect
from flows.request import make_request
from storage import transfer
from storage.digests import digest_value
from storage.errors import UserError
from storage.snapshots import Lineage, release, roll_back
from storage.workspace import Workspace
from tests.support import mono, paradise, rows, serving


def text(word, count=50):
    return "".join(f"{word} number {n} stands here.\n" for n in range(count)).encode()


@pytest.fixture
def site(project, monkeypatch):
    """Its files have an ETag. `refresh` also tells which bodies were sent and which outputs are new."""
    monkeypatch.setattr(transfer, "FIRST_WAIT_SECONDS", 0.001)
    files = {"/en/1.txt": text("Line"), "/de.txt": text("Zeile")}

    def answer(handler):
        listing = "".join(f'<a href="{name}">' for name in files if name.startswith("/en/")).encode()
        if body := {**files, "/en/": listing}.get(handler.path):
            headers = {"ETag": f'"{digest_value(body.hex())}"'} if site.tags else {}
            return (
                handler.reply(405)
                if handler.command == "HEAD" and not site.heads
                else handler.reply(200, body, **headers)
            )
        return handler.reply(404)

    def refresh(until="snapshot", sources=None, **options):
        requests.clear()
        before = set(project.home.glob("outputs/*/*"))
        sources = sources or [mono(None, url=f"{url}/en/*.txt"), mono(None, "de", url=f"{url}/de.txt")]
        sources = [{key: value for key, value in source.items() if value} for source in sources]
        result = project.prepare(sources, until, {"refresh": True, **options})
        made = sorted(path.parent.name for path in set(project.home.glob("outputs/*/*")) - before)
        return {**result, "bodies": [request.path for request in requests if request.command == "GET"], "made": made}

    def current():
        return Lineage.of(Workspace(project.home), "mine").snapshot

    with serving(answer) as (url, requests):
        yield (site := SimpleNamespace(url=url, files=files, refresh=refresh, current=current, tags=True, heads=True))


def test_nothing_changed_fetches_no_body_and_a_change_rebuilds_its_language_alone(site):
    first, second = site.refresh(), site.refresh()
    assert (second["snapshot"], second["bodies"], second["made"], second["changed"]) == (
        first["snapshot"],
        [],
        [],
        False,
    )
    site.files["/de.txt"] = text("Reihe")  # of the same size
    third = site.refresh()
    assert (third["bodies"], third["made"]) == (["/de.txt"], ["clean", "download", "read", "tokenize"])
    assert (third["tokenizer"], third["sources"][0], third["changed"]) == (
        first["tokenizer"],
        first["sources"][0],
        True,
    )
    assert "Reihe number 7 stands here." in rows(third["sources"][1])
    site.files["/en/2.txt"] = text("Row")
    fourth = site.refresh()
    assert (fourth["bodies"], fourth["made"].count("read"), fourth["sources"][0]["rows_kept"]) == (
        ["/en/", "/en/2.txt"],
        1,
        100,
    )


def test_a_server_without_validators_or_head_is_judged_by_size(site):
    site.tags = site.heads = False
    first = site.refresh("shards")
    assert site.refresh("shards")["made"] == []
    site.files["/de.txt"] = text("Zeile", 60)
    assert [result["sources"][1]["rows_kept"] for result in (first, site.refresh("shards"))] == [50, 60]


def test_the_latest_release_is_followed(site):
    releases = {"url": f"{site.url}/releases", "pattern": r"v([\d.]+)/"}
    sources = [mono(None, url=f"{site.url}/v{{latest}}/en.txt", releases=releases)]
    site.files |= {"/releases": b"v9/ v2/", "/v9/en.txt": text("Old"), "/v10/en.txt": text("New")}
    assert site.refresh("shards", sources)["bodies"] == ["/releases", "/v9/en.txt"]
    site.files["/releases"] = b"v10/ v9/ v2/"
    assert rows(site.refresh("shards", sources)["sources"][0])[0].startswith("New")


def test_version_latest_in_the_catalogue(project):
    api = "opus.nlpl.eu/opusapi/?corpus=Books&source=de&target=en&preprocessing=moses&version=latest"
    project.write(f"mirror/{api}", json.dumps({"corpora": [{"corpus": "Books", "version": "v3"}]}))
    project.write("mirror/object.pouta.csc.fi/OPUS-Books/v3/moses/de-en.txt.zip", b"PK")
    sources = [{"use": "opus", "corpus": "Books", "version": "latest", "languages": ["en", "de"]}]
    result = project.prepare(sources, "downloads", {"mirror": str(project.folder / "mirror"), "offline": True})
    assert [file["url"] for file in result["downloads"]] == [
        "https://object.pouta.csc.fi/OPUS-Books/v3/moses/de-en.txt.zip"
    ]


@pytest.mark.parametrize("fault", [None, b"<html>We have closed</html>", text("Zeile", 39)])
def test_a_dead_or_shrunken_source_fails_until_the_loss_is_accepted(site, fault):
    good = site.refresh()["snapshot"]
    site.files |= {"/de.txt": fault, "/en/2.txt": text("Row")}
    for _ in range(2):
        with pytest.raises(UserError, match="--accept-loss"):
            site.refresh()
    assert site.current() == good
    accepted, later = site.refresh(accept_loss=True), site.refresh()
    assert good != accepted["snapshot"] == later["snapshot"] == site.current()
    dead = not fault or b"html" in fault
    assert (later["sources"][1]["rows_kept"], "stored copy" in str(later["warnings"])) == (50 if dead else 39, dead)


def test_a_small_loss_or_one_that_the_settings_explain_passes(project):
    path = project.write("en.txt", text("Line"))
    project.prepare([mono(path)])
    project.write("en.txt", text("Line", 40))
    assert [project.one(mono(path, **keys))["rows_kept"] for keys in ({}, {"rows": [0, 9]})] == [40, 9]


def test_a_rollback_holds_and_gc_spares_what_is_needed(site, project):
    ids = []
    for count in (50, 55, 60, 65):
        site.files["/de.txt"] = text("Zeile", count)
        ids.append(site.refresh()["snapshot"])

    def command(*arguments):
        return json.loads(paradise(*arguments, "--home", project.home, "--json").stdout)

    changes = command("snapshots", "compare", ids[0], ids[1])["sources"]
    assert [(row["change"], row["rows_before"], row["rows_after"]) for row in changes] == [
        ("same", 50, 50),
        ("changed", 50, 55),
    ]
    paradise("snapshots", "rollback", "mine", ids[1], "--home", project.home)
    site.files["/de.txt"] = text("Zeile", 70)
    newest = site.refresh()
    assert (site.current(), newest["changed"], "rollback" in newest["warnings"][0]) == (ids[1], False, True)
    assert make_request(str(project.folder / "recipe.yaml"), home=str(project.home)).snapshot.id == ids[1]

    shown = command("gc", "--keep", 1)
    assert (shown["deleted"], all(os.path.exists(item["path"]) for item in shown["garbage"])) == (False, True)  # noqa: PTH110
    with Workspace(project.home).in_use():
        assert "being built" in paradise("gc", "--yes", "--home", project.home, check=False).stderr
    assert command("gc", "--keep", 1, "--yes")["garbage"] == shown["garbage"]
    kept = [(entry["id"], entry["rows"], entry["held"]) for entry in command("snapshots")["snapshots"]]
    assert kept == [(ids[1], 105, True), (newest["snapshot"], 120, False)]
    assert len(list(project.home.glob("outputs/download/*"))) == 2
    paradise("snapshots", "release", "mine", "--home", project.home)
    assert (site.current(), site.refresh()["made"]) == (newest["snapshot"], [])


def test_an_unfinished_run_keeps_its_snapshot_through_refreshes_and_gc(project, monkeypatch):
    def recipe(count):
        keys = {"model": {"width": 16}, "pretraining": {"steps": 4}, "training": {"checkpoint_steps": 1}}
        return project.recipe([mono(project.write("en.txt", text("Line", count)))], **keys)

    for last_job in (None, "pretrain"):
        with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
            patched.setattr("training.pretraining.save_model", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
            run_recipe(recipe(50), project.home, "scores", last_job=last_job)
    own = Lineage.of(Workspace(project.home), "mine").snapshot
    newer = run_recipe(recipe(60), project.home, "snapshot")["snapshot"]
    paradise("gc", "--keep", 1, "--yes", "--home", project.home)
    staged = make_request(recipe(60), home=str(project.home), last_job="pretrain").snapshot.id
    resumed = run_recipe(recipe(60), project.home, "scores")
    paradise("gc", "--keep", 1, "--yes", "--home", project.home)
    assert (
        own == staged == resumed["snapshot"] == run_recipe(recipe(60), project.home, "scores", snapshot=own)["snapshot"]
    )
    assert run_recipe(recipe(60), project.home, "scores")["snapshot"] == newer


def test_a_build_that_cannot_fit_the_disk_does_not_start(project, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=100))
    request = make_request(
        project.recipe([mono(project.write("en.txt", text("Line")))]), home=str(project.home), until="shards"
    )
    with pytest.raises(UserError, match="need at least"):
        request.carry_out(Executor(request.downloader, None, [], None, None).run)
    assert not (project.home / "outputs").exists()


def test_an_address_that_returned_fails_when_it_dies_again(site):
    site.refresh("shards")
    body = site.files.pop("/de.txt")
    site.refresh("shards", accept_loss=True)
    site.files["/de.txt"] = body
    site.refresh("shards")
    del site.files["/de.txt"]
    with pytest.raises(UserError, match="--accept-loss"):
        site.refresh("shards")


def test_a_damaged_new_copy_leaves_the_old_one_at_hand(site, project):
    site.files["/a.txt.gz"], sources = gzip.compress(text("Line")), [mono(None, url=f"{site.url}/a.txt.gz")]
    site.refresh("shards", sources)
    site.files["/a.txt.gz"] = site.files["/a.txt.gz"][:60]
    command = ["prepare", project.folder / "recipe.yaml", "--until", "shards", "--home", project.home]
    assert "cut off" in paradise(*command, check=False).stderr
    assert site.refresh("shards", sources, offline=True)["sources"][0]["rows_kept"] == 50


def test_a_refused_loss_survives_gc_and_a_new_sibling(site, project):
    good = site.refresh("shards")["sources"][1]
    site.files["/de.txt"] = text("Zeile", 10)
    sources = [mono(None, "de", url=f"{site.url}/de.txt"), mono(project.write("b.txt", text("Reihe")), "de")]
    with pytest.raises(UserError, match="now keeps 10 rows"):
        site.refresh("shards", sources)
    collect(Workspace(project.home), 1, lambda: True, quiet=True)
    assert len(rows(good)) == 50


def test_gc_spares_a_runs_inputs_when_its_snapshot_comes_to_name_others(project, monkeypatch):
    path = project.write("en.txt", text("Line"))
    first = project.prepare([mono(path, cap="2GB", licence="Old")], "snapshot")
    monkeypatch.setattr("storage.jobs.Job.build", lambda _: (_ for _ in ()).throw(KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        run_recipe(project.folder / "recipe.yaml", project.home, "scores", snapshot=first["snapshot"])
    assert project.prepare([mono(path, cap="3GB")], "snapshot")["snapshot"] == first["snapshot"]
    collect(Workspace(project.home), 1, lambda: True, quiet=True)
    assert len(rows(first["sources"][0])) == 50


def test_a_held_snapshot_keeps_its_credits_and_a_new_tokenizer_outlasts_the_hold(project):
    def prepare(word, **options):
        return project.prepare([mono(project.write("en.txt", text(word)), licence=word)], "snapshot", options)

    first, _ = prepare("Line"), prepare("Row")
    roll_back(workspace := Workspace(project.home), "mine", None)
    assert prepare("Row", snapshot="current")["credits"] == first["credits"]
    with pytest.raises(UserError, match="A rollback holds"):
        make_request(str(project.folder / "recipe.yaml"), home=str(project.home), new_tokenizer=True)
    new = prepare("Row", new_tokenizer=True)["snapshot"]
    assert prepare("Row")["snapshot"] == new == release(workspace, "mine")
