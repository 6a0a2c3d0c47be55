name: example
threshold: 0.3
