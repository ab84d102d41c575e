"""Noise, and mixing it into speech."""
