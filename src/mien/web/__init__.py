"""The local web app: a JSON API over the library, and the pages that use it."""
