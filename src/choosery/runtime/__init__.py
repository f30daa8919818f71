"""What every long job shares: threads, random streams, progress and safe writing."""
