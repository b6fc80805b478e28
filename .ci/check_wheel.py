"""Do the main jobs with an installed wheel and no cache, and see that nothing is compiled."""

import contextlib
import io
import json
import os
import platform
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = ROOT / "data" / "fixtures"


def command(*arguments):
    from cocoeval_lite._cli import run

    with contextlib.redirect_stdout(io.StringIO()) as output:
        code = run([str(argument) for argument in arguments])
    assert code == 0, f"{arguments[0]} ended with {code}:\n{output.getvalue()}"
    return output.getvalue()


def main(folder):
    from cocoeval_lite._native.processor import this_computer
    from cocoeval_lite._native.targets import host, runnable_on

    from support import checkpoints, save

    print(platform.python_version(), host().platform, host().processor, end=": ")
    print("machine code for", runnable_on(this_computer())[0].processor, flush=True)
    for iou_type in ("bbox", "segm", "keypoints"):
        truth = checkpoints.make_truth(iou_type=iou_type)
        for annotation in truth["annotations"]:
            annotation["num_keypoints"] = 17
        files = save(folder, truth, checkpoints.make_predictions(truth, iou_type=iou_type))
        scored = json.loads(command("eval", *files, "--iou-type", iou_type, "--json"))
        assert 0 < scored["metrics"]["AP"] < 1
        command("verify", *files, "--iou-type", iou_type)
    command("batch", EXAMPLE / "coco/gt.json", EXAMPLE / "checkpoints", "--out", folder / "store")
    voc = EXAMPLE / "voc", EXAMPLE / "voc/results", "--images", EXAMPLE / "images"
    command("report", *voc, "-o", folder / "report.html")
    print(command("warmup"), end="")
    assert "numba" not in sys.modules, "a kernel was compiled"


if __name__ == "__main__":
    sys.path.append(str(ROOT / "tests"))
    os.environ["COCOEVAL_LITE_CACHE"] = "off"
    with tempfile.TemporaryDirectory(prefix="données 猫 ") as name:
        main(Path(name))
