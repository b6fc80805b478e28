"""Pascal VOC ground truth."""
