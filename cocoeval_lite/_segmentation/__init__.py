"""Panoptic quality and semantic mIoU. They compare maps of labels, and have no scores to rank."""
