"""What every layer needs: arrays, errors, threads, progress, text and file writing."""
