"""This package holds the stored model, its predictions and forecasts, and its ONNX form."""

from ergocert.core.model.draws import Model

__all__ = ["Model"]
