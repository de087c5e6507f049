"""The pilot searches the training rows to choose a network's shape, a temperature and where the sampler starts.

Only the shape is paid for. The rest is a constant to the certified runs, whose contract holds for any start.
"""
