"""Word models: chains of states, their emissions, the search and training."""
