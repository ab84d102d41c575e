"""One table of hypotheses and errors, and the statistics and comparisons that rest on it."""
