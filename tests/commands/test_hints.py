import json

import pytest

from cocoeval_lite._cli.hints import SIGNS
from cocoeval_lite._protocols import PROTOCOLS

from support.checkpoints import make_predictions, make_truth

LISTS = ("neg_category_ids", "not_exhaustive_category_ids")


def files(folder, federated=False, **members):
    truth = make_truth()
    for image in truth["images"]:
        image.update(members)
        for key in () if federated else LISTS:
            image.pop(key, None)
    (folder / "gt.json").write_text(json.dumps(truth))
    (folder / "pred.json").write_text(json.dumps(make_predictions(truth)))
    return folder / "gt.json", folder / "pred.json"


def test_plain_coco_gets_no_hint(tmp_path, run_cli):
    assert "hint" not in run_cli("eval", *files(tmp_path)).err


def test_a_benchmarks_file_gets_a_hint_until_a_protocol_is_chosen(tmp_path, run_cli):
    paths = files(tmp_path, federated=True)
    run = run_cli("eval", *paths, "--json")
    assert "hint: These are COCO's rules. For those of LVIS, add --protocol lvis.\n" in run.err
    assert "hint" not in run.out
    assert "hint" not in run_cli("eval", *paths, "--protocol", "coco").err


@pytest.mark.parametrize("name", [name for name, sign in SIGNS.items() if sign.member])
def test_a_member_shows_the_benchmark(name, tmp_path, monkeypatch, run_cli):
    monkeypatch.setitem(PROTOCOLS, name, PROTOCOLS["coco"])
    assert f"--protocol {name}." in run_cli("eval", *files(tmp_path, **{SIGNS[name].member: 1})).err


def test_a_gate_that_faces_the_wrong_way_is_refused(tmp_path, run_cli):
    run = run_cli("eval", *files(tmp_path), "--max", "AP=0.5")
    assert run.code == 2
    assert "Higher is better for AP, so give --min" in run.err
