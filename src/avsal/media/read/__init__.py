"""Reading a file: its container, its clock, its packets, and its decoded picture and sound."""
