"""Motion compensation, shared by the `flow` and `guided` methods. Only `device` imports torch."""
