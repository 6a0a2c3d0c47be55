name: huber
weight: 1.0
delta: 0.1
