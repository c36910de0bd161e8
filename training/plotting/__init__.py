"""Figures over steps, as every page that has some draws them."""
