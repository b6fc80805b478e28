"""Small inputs of the kinds that people report. Each case.json holds the right outcome."""

import json
from pathlib import Path

import pytest

CASES = sorted((Path(__file__).parent / "cases").iterdir())
# Cases that are scored as clean input is, but that have something worth saying.
REMARKS = {
    "annotation-id-zero": {"annotation-ids"},
    "annotation-ids-all-zero": {"annotation-ids"},
    "roboflow-style": {"annotation-ids"},
    "empty-predictions": {"no-predictions"},
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, run_cli, monkeypatch):
    spec = json.loads((case / "case.json").read_text(encoding="utf-8"))
    expect = spec["expect"]
    monkeypatch.chdir(case)
    inputs = [name if Path(name).is_dir() else f"{name}.json" for name in ("gt", "pred")]
    run = run_cli("eval", *inputs, *spec["args"], "--json")

    if "refuses" in expect:
        assert (run.code, run.out) == (2, "")
        assert any(word in run.err.lower() for word in expect["refuses"]), run.err
        return
    assert run.code == 0, run.err
    for name, value in expect.get("metrics", {}).items():
        assert run.json["metrics"][name] == pytest.approx(value, abs=1e-9)
    warnings = run.json["warnings"]
    if "warns" in expect:
        said = " ".join(warning["message"] for warning in warnings).lower()
        assert any(word in said for word in expect["warns"]), said
    else:
        assert {warning["code"] for warning in warnings} == REMARKS.get(case.name, set())
