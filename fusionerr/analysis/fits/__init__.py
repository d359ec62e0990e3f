"""Models that are fitted to the votes."""
