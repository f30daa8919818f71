"""What trials can show: recovery, fewer traits and group effects."""
