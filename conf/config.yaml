# The command line beats the experiment, which beats the method, which beats this file.
defaults:
  - _self_
  - encoder: light
  - decoder: light
  - loss: huber
  - optimizer: adam
  - schedule: cosine
  - flow: dis
  - trainer: default
  - quality: balanced
  - recipe: robust
  - vote: warped
  - period: autocorrelation
  - persistence: auto
  - protocol: alternate
  - logger: wandb
  - method: guided
  - experiment: null

task: interpolate
debug: false

# Files
input: null
output: null
into: null
overwrite: false
codec: null
crf: null
audio: keep
start: null
end: null
region: null
input_fps: null
deinterlace: auto

# interpolate
slow: null
fps: null
ramp: null
extrapolate: 0
loop: false
scale: 1
shards: 1
repeats: remake
cuts: hold
save_fit: null
load_fit: null

# Every fitted method. Its own file sets the values that suit it.
activation: lrelu
dropout: 0.0
steps: 200
lr: 1e-3
seed: 0
fitting:
  steps: ${steps}
  lr: ${lr}
  seed: ${seed}
  loss: ${loss}
  optimizer: ${optimizer}
  schedule: ${schedule}
  trainer: ${trainer}

# template
frames: 120
capture_fps: null
frequency_hz: null
force: false
rhythm: 1
points: null
px_per_mm: null
reference: null
magnify: 1
amplify: 1
fill: interpolate
alpha: 0.5
window: true
laplacian: weighted
landmarks: 200
pyramid_level: 3
vote_limit: null

# evaluate
metrics: [psnr, worst, sharp, ssim, vif, dlm, nqm]
masks: null
watch_every: 0

# benchmark
suite: quality

# synthetic:NAME. Null leaves a scene its own length.
scene:
  frames: null
  cycles: null
  height: 240
  noise: 0
  shake_px: 0
  occluder_px: 0
  seed: ${seed}

hydra:
  job:
    name: slowframe
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  sweep:
    dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  callbacks:
    sweep_folder:
      _target_: slowframe.cli.launch.SweepFolder
  job_logging:
    root:
      level: WARNING
      handlers: [console]
    handlers:
      file:
        delay: true
