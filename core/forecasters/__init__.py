"""Forecasters: whatever makes predictions, be it a network, a user's column, a lag or an earlier fit."""
