name: cosine
warmup: 0.05
