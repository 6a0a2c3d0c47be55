name: dis
patch: 8
stride: 4
finest: 0
refinement: 2
smoothness: 10
normalize: true
