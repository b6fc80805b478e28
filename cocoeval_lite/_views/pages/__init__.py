"""Web pages that stand alone: one file each, with nothing fetched from a network."""
