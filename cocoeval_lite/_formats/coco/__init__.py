"""COCO ground truth and results."""
