"""`Saliency`, and the formats that it is written in and read from."""
