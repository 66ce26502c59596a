"""Arrays in, arrays out: surprise, motion, regions, the filter bank, the network and faces."""
