"""What a design is judged by: an information, and an error that follows from it."""
