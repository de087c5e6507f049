"""One whole fit: the plan, the pipeline that joins the other packages, and its diagnostics."""
