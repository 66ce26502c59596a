"""Overlays, reports and reframed videos."""
