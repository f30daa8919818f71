"""Questions answered by simulating whole studies: which strategy, how many people, and the published study."""
