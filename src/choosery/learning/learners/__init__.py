"""The models of learning that can be fitted: I-SAW, its rivals and users' own."""
