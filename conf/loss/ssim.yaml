name: ssim
weight: 1.0
