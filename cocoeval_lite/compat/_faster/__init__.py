"""A stand-in for faster-coco-eval, built on the drop-in. `modules` gives it its names."""
