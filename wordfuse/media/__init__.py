"""Sound and video, from files and streams."""
