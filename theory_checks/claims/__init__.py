"""The claims that hold. Each has a negative control, which the same test must reject."""
