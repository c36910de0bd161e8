"""Each owner's Python package index, for pip, uv and twine."""
