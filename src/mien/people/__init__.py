"""From faces to people: the library, scanning, matching, grouping and export."""
