import pytest

from flows.plan import make_plan
from flows.request import make_request
from tests.support import QUICK


def estimates(recipe, home, *assignments):
    return make_plan(make_request(recipe, home=str(home), assignments=assignments))["estimates"]


def test_the_papers_run_is_about_52_billion_tokens_and_two_days(tmp_path):
    found = estimates("paradise", tmp_path)
    assert found["pretraining_tokens"] == pytest.approx(52e9, rel=0.1)
    assert found["gpu_hours"]["pretraining"] == pytest.approx(52e9 / 300_000 / 3600, rel=0.1)
    assert found["disk_bytes"]["corpus"] > 2 * 72e9  # Table 5's text, as runs and as shards
    assert estimates("paradise", tmp_path, "pretraining.hours=10")["gpu_hours"]["pretraining"] == 10


def test_what_is_built_costs_nothing(quick_demo):
    found = estimates("demo", quick_demo["home"], *QUICK)
    assert not any([*found["disk_bytes"].values(), *found["gpu_hours"].values()])
