"""Scoring, statistics, figures and the report."""
