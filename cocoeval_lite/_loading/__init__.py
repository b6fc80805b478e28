"""From a format's records to checked columns: validate once, and join the two sides."""
