"""Kernels that test, draw, code and exchange tasks."""
