"""What is searched: dimensions, and the estimators that they configure."""
