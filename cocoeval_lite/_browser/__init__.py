"""`browse`: a local page over the table of outcomes. Only `app` and `server` know of the web."""
