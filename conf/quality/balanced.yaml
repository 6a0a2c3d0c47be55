name: balanced
steps: 800
lessons: 16
staged: 24

# For method=guided. Motion is found at about `pixels`; `half` searches at half that size again.
# `thorough` adds three guesses, and compares all of them at the larger size.
guided:
  pixels: 70000
  thorough: true
  searches:
    - flow: ${flow}
    - flow: {name: dis, patch: 4, stride: 2, finest: 0, refinement: 0, smoothness: 10, normalize: false}
      half: true
    - flow: {name: dis, patch: 6, stride: 3, finest: 0, refinement: 1, smoothness: 20, normalize: false}
      half: true
      hue: true

# For method=flow.
unfitted:
  pixels: 90000
  thorough: false
  searches:
    - flow: ${flow}
      half: true
