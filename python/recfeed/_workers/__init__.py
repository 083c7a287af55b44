"""What runs a user's data set on a worker, and carries it and its batches between processes."""
