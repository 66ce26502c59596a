"""The calls that take a video and give maps or tables."""
