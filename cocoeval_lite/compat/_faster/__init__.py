"""A stand-in for faster-coco-eval, built on the drop-in. `_faster_names` makes it importable."""
