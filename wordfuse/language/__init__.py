"""What may be said: grammars and bigrams, as graphs of words."""
