import json
import os

import pytest
from hypothesis import HealthCheck, settings

import flows  # noqa: F401  (switches telemetry off)
from benchmarks.direct import run_recipe
from tests.support import NTREX, QUICK, Project, mono, ntrex, paradise

settings.register_profile(
    "quick", max_examples=40, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests go to one worker, and so do the files that need the whole demo, which is then trained once."""
    for item in items:
        shares = item.path.stem in ("test_pipeline", "test_fairseq", "test_docs")
        item.add_marker(pytest.mark.xdist_group("demo" if shares else f"{item.path.parent.name}-{item.path.stem}"))


@pytest.fixture(scope="session", autouse=True)
def _own_homes(tmp_path_factory):
    """No test touches the user's workspace, Prefect home or server."""
    for name in ("PREFECT_API_URL", "PREFECT_API_KEY", "PREFECT_PROFILE", "HF_TOKEN"):
        os.environ.pop(name, None)
    os.environ["PREFECT_HOME"] = str(tmp_path_factory.mktemp("prefect"))
    os.environ["PARADISE_HOME"] = str(tmp_path_factory.mktemp("default-home"))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def demo_home(tmp_path_factory):
    return tmp_path_factory.mktemp("demo")


@pytest.fixture(scope="session")
def demo_data(demo_home):
    return run_recipe("demo", demo_home, "snapshot")


@pytest.fixture(scope="session")
def quick_demo(demo_home):
    return run_recipe("demo", demo_home, "scores", assignments=QUICK)


@pytest.fixture(scope="session")
def twenty_languages(tmp_path_factory):
    """A tokenizer trained on part of NTREX, so that the rest needs byte fallback, in an untrained model's folder."""
    project = Project(tmp_path_factory.mktemp("ntrex"))
    sources = [mono(ntrex(language), language, rows=[0, 400]) for language in NTREX]
    keys = {"tokenizer": {"vocab_size": 6000}, "model": {"layers": 1, "width": 16}}
    return project.prepare(sources, "scores", {"variants": ["random"]}, **keys)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """Run from a folder whose own `training` package must not shadow ours."""
    folder = tmp_path_factory.mktemp("user")
    (folder / "training").mkdir()
    (folder / "training/__init__.py").write_text("raise ImportError")
    done = paradise("run", "demo", "--home", "home", "--offline", "--json", cwd=folder)
    assert "Traceback" not in done.stderr
    return json.loads(done.stdout)
