"""From pixels to faces: detection, alignment, descriptors and drawing."""
