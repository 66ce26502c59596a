"""The page that plays a video under its maps."""
