"""Adjustment (rule 8) and response transforms. Both reduce a problem to one that the core fits.

Start at `method`. `variables` encodes W, `projection` removes it, and `transforms` maps Y.
"""
