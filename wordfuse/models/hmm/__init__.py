"""Topologies, their graphs, the search, Gaussian and discrete emissions, and their training."""
