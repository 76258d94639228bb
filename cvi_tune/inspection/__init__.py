"""Functions that explain a search result."""
