"""Tasks for one person: made for them beforehand, or chosen from their answers so far."""
