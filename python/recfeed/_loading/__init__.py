"""The two loaders, with their order, state and ranks."""
