"""Analysis of a fit: tables, plots, reports, serialization and resampling."""

# Defined here so that the command line can read them without importing pandas.
DEFAULT_SPLIT_COUNT = 100
DEFAULT_TRAINING_FRACTION = 0.8
