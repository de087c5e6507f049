"""Finding good sparse networks by optimising, pruning and regrowing.

All work on the rows goes to a back end. A descent stays on its device, and the surgery decides each step on the host.
"""
