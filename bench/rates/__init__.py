"""True excess risk against the number of rows, beside the papers' rates."""
