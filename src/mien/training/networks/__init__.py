"""The networks behind the recipes."""
