"""Kernels that update one person's posterior and choose their next task."""
