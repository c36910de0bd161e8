"""EnvSched (arXiv 2610.37609). `method.py` is the outline, and each other module is one stage."""
