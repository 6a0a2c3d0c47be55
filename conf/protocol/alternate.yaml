# Every frame of the clip.
name: alternate
frames: null
