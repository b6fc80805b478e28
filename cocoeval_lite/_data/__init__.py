"""What flows between the layers: ids, records, checked columns and options."""
