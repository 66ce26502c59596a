"""Running an analysis over a film, joining its clips, and jobs over many videos."""
