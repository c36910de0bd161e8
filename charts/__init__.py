"""Every chart is laid out here, and drawn as SVG by a template in templates/charts/.

Positions are percentages from the top left, so that a chart fits any width with no script.
"""
