# The keys are explained in balanced.yaml.
name: fast
steps: 200
lessons: 8
staged: 8

guided:
  pixels: 70000
  thorough: false
  movers: true
  searches:
    - flow: ${flow}
      half: true
    - flow: {name: dis, patch: 4, stride: 3, finest: 0, refinement: 0, smoothness: 10, normalize: false}
      half: true

unfitted:
  pixels: 60000
  thorough: false
  movers: false
  searches:
    - flow: ${flow}
      half: true
