"""Playing stored actions again: to check, branch or rebuild an episode, or to blame a fault."""
