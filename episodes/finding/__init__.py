"""Find the newest episodes that a filter selects, among millions, at no cost to the step path.

An index, filled after episodes end, answers for most. The tables answer for the rest.
"""
