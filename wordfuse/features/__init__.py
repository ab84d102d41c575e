"""From audio and video to frames of features."""
