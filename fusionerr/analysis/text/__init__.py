"""The report in words, for a terminal, a notebook and a page."""
