"""The figures: each function takes a pool of results, and returns plates."""
