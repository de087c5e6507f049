"""This package defines forecasters, which make predictions: a network, a user's column, a lag or an earlier fit."""
