"""Corpora on disk: data dirs, archives, audio, video, lexicons and splits."""
