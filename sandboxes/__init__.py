"""Isolation: the back ends, warm templates, and the runner that lives inside them."""
