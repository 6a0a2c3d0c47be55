name: example
width_frames: 0.25
