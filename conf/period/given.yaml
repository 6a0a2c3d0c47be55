name: given
frames: null
