"""What models take from a clip: flow, scene maps, face tracks, speech, speakers and sound sources."""
