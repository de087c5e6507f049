"""Finding good sparse networks by optimising, pruning and regrowing. It runs on the CPU, in numpy."""
