defaults:
  - balanced
  - _self_

name: best
steps: 1000
lessons: 24
staged: 48

guided:
  pixels: 130000
  searches:
    - flow: ${flow}
    - flow: {name: dis, patch: 4, stride: 2, finest: 0, refinement: 0, smoothness: 10, normalize: false}
      half: true
    - flow: {name: dis, patch: 6, stride: 3, finest: 0, refinement: 1, smoothness: 20, normalize: false}
      half: true
      hue: true

unfitted: ${quality.guided}
