"""What a fit says: shares, willingness to pay, importance, people and accuracy."""
