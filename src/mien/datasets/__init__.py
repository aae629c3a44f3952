"""Labelled faces: reading them, showing them to a network, and scoring a model on them."""
