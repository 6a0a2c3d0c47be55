"""Motion compensation, which several methods share. Nothing here imports torch.

frames → motion of each pair → candidates → errors → weights → merged paths → warp
"""
