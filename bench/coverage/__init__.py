"""How often each bound is below the truth, on processes whose truth is known."""
