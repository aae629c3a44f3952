"""The networks: which exist, where their weights are, and how they are converted and run."""
