"""What in the picture keeps time with the sound."""
