"""From a film's frames to clips: the bounded parts of its shots that models analyse."""
