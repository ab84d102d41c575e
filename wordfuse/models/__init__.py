"""Recognisers of one stream: `hmm/` has what all of them share, and `nnet/` the neural emissions."""
