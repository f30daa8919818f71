"""Tables of answers, in whatever layout people keep them."""
