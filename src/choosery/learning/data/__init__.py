"""What was played, and who played it how."""
