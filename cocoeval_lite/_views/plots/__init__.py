"""The drawing behind `cocoeval_lite.plots`. matplotlib is imported with the first plot."""
