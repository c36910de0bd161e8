"""Probes of a shaping function, on a Gymnasium release. `workshop/shaping/probing.py` asks.

NumPy comes with Gymnasium, so this is imported only in such a release's sandbox.
"""
