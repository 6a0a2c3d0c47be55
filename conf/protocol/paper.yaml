# A video's first five frames, or the last five of a data set's sequence.
name: paper
frames: 5
