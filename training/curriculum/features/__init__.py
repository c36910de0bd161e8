"""What makes two tasks alike: their materials, and the vectors that are made of those."""
