"""From a user's corpus to a checked data dir: importers, faults, corrections, copies and downloads."""
