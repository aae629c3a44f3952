"""Photos and cameras in, files out."""
