name: balanced
steps: 320
lessons: 16
staged: 24

# For method=guided. Motion is found at about `pixels`; `half` searches at half that size again.
# `thorough` adds two guesses, and compares all of them at the larger size.
# `movers` follows the small, fast things that flow loses.
# `second_scale` makes each frame again with that many times the width, and merges the two.
guided:
  pixels: 100000
  thorough: true
  movers: true
  second_scale: null
  searches:
    - flow: ${flow}
    - flow: {name: dis, patch: 4, stride: 3, finest: 0, refinement: 0, smoothness: 10, normalize: false}
      half: true

# For method=flow.
unfitted:
  pixels: 90000
  thorough: false
  movers: false
  searches:
    - flow: ${flow}
      half: true
