"""What every layer may use: errors, files, tables, operations on maps, and the context of a run."""
