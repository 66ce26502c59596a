"""The parts of a rendered MP4 file, which `video.write_video` puts together."""
