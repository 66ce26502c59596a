"""Decoding, timestamps, geometry, shots, clips and encoding. The only user of the codec library."""
