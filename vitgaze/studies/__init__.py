"""Videos, gaze files and data sets, read into a Study: frames and scanpaths on one clock."""
