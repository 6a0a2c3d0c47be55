"""Hold-out protocols, data set layouts and scenes with known answers."""
