"""The results format: read and write."""
