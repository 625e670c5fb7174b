"""Known work for a GPU, real or simulated."""
