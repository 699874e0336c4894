"""Whatever looks at frames and returns scanpaths."""
