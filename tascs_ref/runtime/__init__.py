"""Infrastructure that is independent of TASCs: console, text formatting, seeds, parallel jobs."""
