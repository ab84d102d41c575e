"""Corpora on disk: utterances, data dirs, archives, lexicons and splits."""
