"""The `mien` command: parse, call the package, show the result."""
