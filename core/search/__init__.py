"""The search finds good sparse networks by optimising, pruning and regrowing.

All work on the rows goes to a back end. Descents and polishing step on its device, and the host decides what to prune.
"""
