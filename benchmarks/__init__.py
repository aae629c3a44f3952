"""mien measured beside other face libraries. docs/benchmarks.md explains the method."""
