name: paper
huber: 1.0
delta: 0.01
gradient: 0.1
ssim: 1e-4
