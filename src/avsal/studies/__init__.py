"""From tracker exports to the tables and figures of a paper."""
