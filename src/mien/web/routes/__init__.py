"""The JSON API. Each route parses, calls the package and returns what it gave."""
