"""What the pages of a curriculum show. Nothing here writes."""
