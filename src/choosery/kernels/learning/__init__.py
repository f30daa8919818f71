"""The kernels of the I-SAW learning model."""
