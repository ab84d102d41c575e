"""An exported system, for files and streams."""
