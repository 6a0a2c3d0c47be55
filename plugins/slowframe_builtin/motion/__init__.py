"""Motion compensation, which several methods share. Only `torch_kernel` imports torch."""
