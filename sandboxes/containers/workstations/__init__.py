"""A workstation is a task's own image, run as it was meant to be: writable, and often as root.

Nothing of the hub's is inside one. It is worked from outside, through the engine, so its image
needs no Python, and its agent finds no runner to tamper with.
"""

FORMAT = "workstation"
