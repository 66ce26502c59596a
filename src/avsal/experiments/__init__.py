"""What scoring, fitting and studies share: videos with their gaze, design tables and statistics."""
