"""Finding cuts, dissolves, fades and wipes in a film's thumbnails."""
