"""Recognise a fixed vocabulary of spoken words in noise."""

__version__ = "0.1.0"
