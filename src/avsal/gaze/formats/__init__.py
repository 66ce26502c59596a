"""A reader for each family of trackers' exports. Each gives recordings."""
