"""The sampler draws sparse networks from the Gibbs posterior by sequential Monte Carlo. Start at `smc.py`.

Throughout, θ is a network's D parameters, I is the set of those that are not zero, and k is the size of I. R̂ is the
mean training loss, λ the temperature, Π the prior, and B the bound on each weight's size.
"""
