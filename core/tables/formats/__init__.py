"""Each kind of file has a reader here, which gives a grid of named cells and checks the limits as it goes."""
