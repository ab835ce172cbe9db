"""Checks and conversions of users' arguments, for Python, the estimator and files alike."""
