"""This package draws the web page's plots, with the code that draws the report's."""
