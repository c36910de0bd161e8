"""The pages that show episodes."""
