accelerator: auto  # CUDA where there is one
precision: auto  # bf16-mixed for large networks where the hardware has it; or any of Lightning's
callbacks: []  # each a mapping with _target_
