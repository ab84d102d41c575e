"""Neural emissions: the network, its training examples, and its training."""
