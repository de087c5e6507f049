"""One reader for each kind of file. Each gives a grid of named cells, and refuses what is past a limit as it goes."""
