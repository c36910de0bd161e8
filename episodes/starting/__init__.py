"""Who may start an episode, the room that it takes, and what its process is given."""
