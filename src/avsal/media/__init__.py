"""A video's source, geometry and colour. Only this package uses the codec library."""
