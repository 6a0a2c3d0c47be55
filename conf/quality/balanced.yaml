name: balanced

# The fit of method=guided.
steps: 40
lessons: 12
staged: 5

# Motion is found at about `pixels`, and `flow` is its first estimate, at half that width.
guided:
  pixels: 100000
  flow: ${flow}

# For method=flow. `matching` adds the candidates that method=guided has.
unfitted:
  pixels: 90000
  flow: ${flow}
  matching: false
