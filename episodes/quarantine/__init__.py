"""Keep bad episodes out of training: flags, what they leave out, and the review queue."""
