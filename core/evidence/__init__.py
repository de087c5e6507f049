"""Evidence: the outcomes and predictions that are counted, and the metrics that measure them."""
