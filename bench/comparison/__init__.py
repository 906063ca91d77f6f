"""The parts of peers.py, which times ixjit beside NumPy, PyTorch, JAX and Paddle."""
