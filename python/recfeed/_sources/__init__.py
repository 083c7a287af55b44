"""Where images lie: paths, sequences and tables."""
