"""Time each benchmark's protocol at the real benchmark's size, beside its fastest peer or port.

To add a row, write a module in benchmarks/kits, and name its `Row` in ROWS. Both sides go from the
same files to the headline number, and must agree on it. A row whose peer is missing is skipped.
"""

import argparse
import contextlib
import importlib
import io
import tempfile
import time
import warnings
from pathlib import Path

from harness import print_table

ROWS = {  # Each is "module:name" within benchmarks/kits.
    "crowdhuman": "people:CROWDHUMAN",
    "citypersons": "people:CITYPERSONS",
    "kitti": "people:KITTI",
    "crowdpose": "people:CROWDPOSE",
    "wholebody": "people:WHOLEBODY",
    "ultralytics": "detectors:ULTRALYTICS",
    "openimages": "open_images:OPEN_IMAGES",
    "lvis-fixed": "detectors:LVIS_FIXED",
    "aitod": "detectors:AITOD",
    "lrp": "detectors:LRP",
    "boundary": "boundary:BOUNDARY",
    "panoptic-arrays": "label_maps:PANOPTIC_ARRAYS",
    "panoptic-pngs": "label_maps:PANOPTIC_PNGS",
    "boundary-pq-arrays": "label_maps:BOUNDARY_PQ_ARRAYS",
    "semantic-arrays": "label_maps:SEMANTIC_ARRAYS",
    "semantic-pngs": "label_maps:SEMANTIC_PNGS",
}


def timed(score, folder, rounds):
    """The best seconds of some rounds, and the headline number."""
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            value = score(folder)
        seconds.append(time.perf_counter() - start)
        if seconds[-1] > 5:  # Long enough to be steady, and to dwarf its imports.
            break
    return min(seconds), value


def measure(name, scale):
    module, _, member = ROWS[name].partition(":")
    row = getattr(importlib.import_module(f"kits.{module}"), member)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        size = row.write(folder, scale)
        ours, value = timed(row.ours, folder, 4)
        for peer, score in row.peers.items():
            try:
                theirs, their_value = timed(score, folder, 3)
            except ImportError as error:
                yield [name, size, f"{ours:.3f}", peer, f"needs {error.name}", "-", "-"]
                continue
            if not abs(value - their_value) <= row.tolerance:
                raise SystemExit(f"{name}: {peer} gives {their_value}, and we give {value}")
            cells = f"{theirs:.3f}", f"{theirs / ours:.1f}", f"{abs(value - their_value):.0e}"
            yield [name, size, f"{ours:.3f}", peer, *cells]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"default: all of {', '.join(ROWS)}")
    parser.add_argument("--scale", type=float, default=1.0, help="share of the real size")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    header = ["Benchmark", "Size", "Ours, s", "Peer", "Peer, s", "Times faster", "Difference"]
    rows = [cells for name in args.names or ROWS for cells in measure(name, args.scale)]
    print_table("From files to the headline number", header, rows)
