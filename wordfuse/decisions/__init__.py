"""Score tables, and the decisions made from them."""
