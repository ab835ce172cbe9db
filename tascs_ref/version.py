"""The release, apart from the package's root so that any layer can name it."""

__version__ = "0.3.0"
