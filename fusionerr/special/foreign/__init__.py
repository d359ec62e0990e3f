"""The distributions of scipy.stats, checked before they are trusted. Start at `door`."""
