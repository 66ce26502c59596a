"""Cropping a video to another aspect, as a camera operator would."""
