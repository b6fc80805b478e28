"""Small inputs of the kinds that people report. Each case.json holds the right outcome.

`refuses` lists what the error must say. `warns` maps every code that is due to what its message
must say. `inputs` names the two sides, where they are not gt and pred.
"""

import json
from pathlib import Path

import pytest

CASES = sorted((Path(__file__).parent / "cases").iterdir())


def lacking(phrases, message):
    return [phrase for phrase in phrases if phrase not in message.lower()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, run_cli, monkeypatch):
    spec = json.loads((case / "case.json").read_text(encoding="utf-8"))
    expect = spec["expect"]
    monkeypatch.chdir(case)
    usual = [name if Path(name).is_dir() else f"{name}.json" for name in ("gt", "pred")]
    run = run_cli("eval", *spec.get("inputs", usual), *spec["args"], "--json")

    if "refuses" in expect:
        assert (run.code, run.out) == (2, "")
        assert not lacking(expect["refuses"], run.err), run.err
        return
    assert run.code == 0, run.err
    for name, value in expect.get("metrics", {}).items():
        assert run.json["metrics"][name] == pytest.approx(value, abs=1e-9)
    due = expect.get("warns", {})
    assert sorted(warning["code"] for warning in run.json["warnings"]) == sorted(due)
    for warning in run.json["warnings"]:
        assert not lacking(due[warning["code"]], warning["message"]), warning["message"]
