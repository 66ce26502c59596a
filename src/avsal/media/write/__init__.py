"""The parts of a rendered MP4 file, which `media.encode` puts together."""
