"""A study and viewers in, results out: the one pipeline that commands and callbacks share."""
