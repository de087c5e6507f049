"""Plots for the web page, which are drawn by the code that draws the report's."""
