"""The inputs of a command, assembled from its tables: a data set to fit, or samples to predict."""
