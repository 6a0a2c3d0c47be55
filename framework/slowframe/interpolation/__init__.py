"""From a clip to its slowed frames: shots, the plan of output times, the streaming loop."""
