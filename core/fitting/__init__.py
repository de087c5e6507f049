"""This package runs one whole fit: it plans it, joins the other packages in a pipeline, and reports diagnostics."""
