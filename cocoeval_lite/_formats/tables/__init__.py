"""Tables: CSV, Parquet and data frames."""
