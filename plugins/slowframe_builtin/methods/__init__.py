"""Ways to make the frames in between."""
