"""The default strategy. `method.py` is the outline."""
