"""What the window holds and does, without Qt."""
