"""From steps' rewards to an episode's, and from a group's to advantages."""
