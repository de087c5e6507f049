"""Sequential Monte Carlo for the Gibbs posterior over sparse networks."""
