"""From traits to play, and how near that comes to what people did."""
