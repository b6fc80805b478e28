"""No output replaces an input, and one that cannot be written is refused by its own name."""

import json
import os
import re
import shutil
from pathlib import Path

import click
import pytest
from PIL import Image

import cocoeval_lite as cl
from cocoeval_lite import _cli
from cocoeval_lite._base.inputs import guarding, note_input
from cocoeval_lite._base.threads import run_all
from cocoeval_lite._cli.guard import InputPath, OutputFile, OutputFolder
from cocoeval_lite._engine.summary import Evaluation

from support import files
from support.commands import OPTIONS, arguments_for
from support.label_maps import random_images, save_panoptic

OUTPUTS = [(name, option.opts[-1]) for name, option in OPTIONS if type(option.type) is OutputFile]
MAP_INPUTS = {"panoptic": ("maps/gt.json", "maps/pred.json"), "semantic": ("grey", "grey")}
every_output = pytest.mark.parametrize(("command", "flag"), OUTPUTS)
every_output_of_detections = pytest.mark.parametrize(
    ("command", "flag"), [output for output in OUTPUTS if output[0] not in MAP_INPUTS]
)
needs_links = pytest.mark.skipif(os.name != "posix", reason="makes links")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """One scene in many layouts, in the working directory."""
    monkeypatch.chdir(tmp_path)
    files.write("gt.json", json.dumps(files.coco_truth()))
    files.write("pred.json", json.dumps(files.coco_results()))
    for part in (0, 1):
        rows = [
            ",".join(map(str, [row["image_id"], row["category_id"], *row["bbox"], row["score"]]))
            for row in files.coco_results()
            if row["image_id"] % 2 == part
        ]
        header = "image_id,category_id,x,y,width,height,score"
        files.write(f"parts/r{part}.csv", "\n".join([header, *rows]))
    files.write_voc(Path("voc/Annotations"))
    files.write("voc/ImageSets/Main/val.txt", "\n".join(files.STEMS))
    files.write_per_class(Path("results"))
    files.write_yolo_labels(Path("yolo/labels/val"))
    files.write_images(Path("yolo/images/val"))
    files.write("yolo/val.txt", "".join(f"images/val/{stem}.png\n" for stem in files.STEMS))
    files.write("yolo/data.yaml", f"val: val.txt\nnames: {list(files.CLASSES)}\n")
    files.write("names.txt", "\n".join(files.CLASSES))
    files.write("chosen.txt", "\n".join(files.STEMS))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def refused(run_cli, monkeypatch):
    """Gives the one line of a refusal that came before any scoring, and changed nothing."""

    def run_refused(*arguments):
        before = contents()
        with monkeypatch.context() as patch:
            patch.setattr(Evaluation, "__init__", lambda *_: pytest.fail("It began to score."))
            run = run_cli(*arguments)
        assert (run.code, run.out, run.err.count("\n")) == (2, "", 1), run.err
        assert contents() == before
        return run.err

    return run_refused


@pytest.mark.parametrize(("command", "option"), OPTIONS, ids=lambda x: getattr(x, "name", x))
def test_every_path_option_is_an_input_or_an_output(command, option):
    shown = option.metavar or option.type.name
    if isinstance(option.type, click.Path | click.File) or re.search(
        "FILE|DIR|PATH", shown.upper()
    ):
        assert type(option.type) in (InputPath, OutputFile, OutputFolder)
    elif option.type is click.STRING:
        assert option.metavar, "Say what the text is, so that it shows to be no path."


FIRST = files.STEMS[0]
WAYS_TO_AN_INPUT = [
    ("gt.json pred.json", "gt.json"),
    ("gt.json pred.json", "pred.json"),
    ("gt.json pred.json", "parts/../gt.json"),
    ("gt.json parts", "parts/r1.csv"),
    ("gt.json parts/*.csv", "parts/r0.csv"),
    ("voc results", f"voc/Annotations/{FIRST}.xml"),
    ("voc results", "voc/ImageSets/Main/val.txt"),
    ("voc results", f"results/comp4_det_val_{files.CLASSES[0]}.txt"),
    ("yolo results", "yolo/data.yaml"),
    ("yolo/data.yaml results", "yolo/val.txt"),
    ("yolo/data.yaml results", f"yolo/labels/val/{FIRST}.txt"),
    ("yolo/data.yaml results", f"yolo/images/val/{FIRST}.png"),
    ("yolo/labels/val results", "yolo/data.yaml"),
    ("yolo/labels/val results --names names.txt", "names.txt"),
    ("gt.json pred.json --image-set chosen.txt", "chosen.txt"),
    ("gt.json pred.json --images yolo/images", f"yolo/images/val/{FIRST}.png"),
]


@pytest.fixture
def maps():
    for folder in ("maps", "grey"):
        Path(folder).mkdir()
    save_panoptic(Path("maps"), *random_images(0, 2))
    Image.new("L", (3, 2)).save("grey/0.png")


@pytest.mark.parametrize(("command", "flag"), [o for o in OUTPUTS if o[0] in MAP_INPUTS])
def test_a_label_map_or_its_listing_is_refused(command, flag, maps, refused):
    found = {"panoptic": ["maps/gt.json", "maps/pred/1.png"], "semantic": ["grey/0.png"]}
    for output in found[command]:
        said = refused(command, *MAP_INPUTS[command], flag, output)
        assert f"{output} is one of the inputs" in said


@every_output_of_detections
def test_an_input_is_refused_however_it_is_found(command, flag, refused):
    for inputs, output in WAYS_TO_AN_INPUT:
        said = refused(*arguments_for(command, *inputs.split()), flag, output)
        assert f"{output} is one of the inputs" in said


@needs_links
@every_output_of_detections
@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_to_an_input_is_refused(command, flag, link, refused):
    link(Path("parts/r0.csv").absolute(), "link.csv")
    for predictions, output in (("parts", "link.csv"), ("link.csv", "parts/r0.csv")):
        said = refused(*arguments_for(command, "gt.json", predictions), flag, output)
        assert f"{output} is one of the inputs, as " in said


def test_a_replaced_output_no_longer_stands_for_its_old_file():
    with guarding(["names.txt"]):
        Path("names.txt").rename("other.txt")
        files.write("names.txt", "a leaderboard")
        note_input(Path("other.txt"))
    with pytest.raises(cl.InputError), guarding(["names.txt"]):
        note_input(Path("names.txt"))


def test_files_that_other_threads_read_are_seen():

    with pytest.raises(cl.InputError, match="one of the inputs"), guarding(["gt.json"]):
        run_all(note_input, [Path("pred.json"), Path("gt.json")], threads=2)


@pytest.mark.parametrize("more", [[], ["--watch", "--stop-when-idle", 0], ["--out", "kept"]])
def test_a_checkpoint_is_not_mistaken_for_an_earlier_leaderboard(more, refused):
    inputs = "gt.json", "parts/r0.csv", "parts/r1.csv"
    assert "one of the inputs" in refused("batch", *inputs, *more, "--csv", "parts/r0.csv")


def test_a_stored_result_is_not_replaced(run_cli, refused):
    run_cli("batch", "gt.json", "pred.json", "--out", "kept")
    (entry,) = Path("kept").iterdir()
    said = refused("batch", "gt.json", "pred.json", "--out", "kept", "--csv", entry)
    assert "one of the inputs" in said


@pytest.mark.parametrize(
    "line",
    [
        "batch gt.json parts --csv parts/board.csv --markdown parts/board.txt --html parts/b.html",
        "batch gt.json parts/* --csv parts/board.csv --markdown parts/board.md",
        "batch voc results --csv results/board.csv --out results/kept",
        "batch gt.json parts --out new/kept --csv new/kept/board.csv --html new/board.html",
        "eval yolo/labels/val results --csv yolo/labels/val/classes.csv",
        "eval voc results --csv results/classes.csv",
        "thresholds yolo results --export yolo/thresholds.json",
        "thresholds yolo/labels/val results --export yolo/labels/thresholds.yaml",
        "report gt.json pred.json --images yolo/images -o yolo/images/report.html",
    ],
)
def test_a_command_runs_again_with_its_own_output_among_its_inputs(line, run_cli):
    first, second = (run_cli(*line.split(), "--json") for _ in range(2))
    assert (first.code, second.code) == (0, 0), second.err
    assert second.json == first.json


def test_a_shell_may_pass_an_earlier_leaderboard_as_a_checkpoint(run_cli):
    def rank():
        return run_cli("batch", "gt.json", *Path("parts").iterdir(), "--csv", "parts/board.csv")

    assert rank()[:2] == rank()[:2]


def test_two_outputs_need_two_paths(refused, run_cli):
    line = "batch", "gt.json", "pred.json"
    assert "--csv and --html" in refused(*line, "--csv", "board", "--html", "parts/../board")
    assert "it is a folder" in refused(*line, "--csv", "board", "--out", "board")
    assert run_cli(*line, "--csv", os.devnull, "--html", os.devnull).code == 0


@needs_links
@every_output
def test_a_path_that_cannot_be_written_is_named_before_the_work(command, flag, refused):
    Path("loop").symlink_to("loop")
    for path in ("", "loop", "loop/a", "parts", "absent/a", "gt.json/a", "a" * 300):
        said = refused(*arguments_for(command, "gt.json", "pred.json"), flag, path)
        assert f"Cannot write {path or repr(path)}: " in said


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@every_output
def test_a_failed_write_is_named(command, flag, maps, run_cli):
    inputs = MAP_INPUTS.get(command, ("gt.json", "pred.json"))
    run = run_cli(*arguments_for(command, *inputs), flag, "/dev/full")
    assert run.code == 2
    assert run.err.endswith("error: /dev/full: No space left on device.\n")


def test_a_command_that_writes_into_a_folder_is_guarded(monkeypatch, refused):
    @click.command()
    @click.argument("gt")
    @click.option("--to", type=OutputFolder("gt.json"))
    def command(gt, to):
        shutil.copy("pred.json", Path(to, "gt.json"))

    monkeypatch.setattr("cocoeval_lite._cli.evaluate.command", command)
    assert "one of the inputs" in refused("eval", "gt.json", "--to", ".")
    assert _cli.run(["eval", "gt.json", "--to", "parts"]) == 0


@pytest.mark.parametrize(
    "save",
    [cl.Result.save_report, lambda result, path: result.thresholds().save(path)],
    ids=["report", "thresholds"],
)
def test_python_saves_over_no_file_that_it_loaded(save, monkeypatch):
    truth = cl.load_ground_truth("yolo/data.yaml")
    result = cl.evaluate(truth, cl.load_predictions("results", truth), class_shift=0)
    before = contents()
    with monkeypatch.context() as patch:
        patch.chdir("yolo")
        for path in ("val.txt", f"labels/val/{FIRST}.txt", next(Path("../results").iterdir())):
            with pytest.raises(cl.InputError, match="one of the inputs"):
                save(result, path)
    assert contents() == before
    save(result, "gt.json")
    assert contents() != before


def test_a_report_replaces_none_of_its_images():
    with pytest.raises(cl.InputError, match="one of the inputs"):
        cl.evaluate("gt.json", "pred.json").save_report(
            f"yolo/images/val/{FIRST}.png", images="yolo/images"
        )
