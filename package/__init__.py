"""Sparse neural networks for time series, with risk certificates that hold for dependent rows.

    fitted = ergocert.fit(frame, target="load")
    print(fitted.certificate.summary)

This file runs before every module of Ergocert, some of them on hosts with no pandas, so names load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

_NAMES = {
    "ergocert.app.library.client": ("Client", "FitError", "ServiceError", "UnreachableError"),
    "ergocert.app.library.fitted": ("Fitted", "load"),
    "ergocert.app.library.fitting": ("certify", "fit", "forecast"),
    "ergocert.app.library.frames": ("csv_of",),
    "ergocert.app.library.verifying": ("verify",),
    "ergocert.core.certificate.records.certificate": ("Certificate",),
    "ergocert.core.errors": ("ErgocertError", "InputError"),
}

__all__ = [
    "Certificate",
    "Client",
    "ErgocertError",
    "FitError",
    "Fitted",
    "InputError",
    "ServiceError",
    "UnreachableError",
    "certify",
    "csv_of",
    "fit",
    "forecast",
    "load",
    "verify",
]

if TYPE_CHECKING:
    from ergocert.app.library.client import Client, FitError, ServiceError, UnreachableError
    from ergocert.app.library.fitted import Fitted, load
    from ergocert.app.library.fitting import certify, fit, forecast
    from ergocert.app.library.frames import csv_of
    from ergocert.app.library.verifying import verify
    from ergocert.core.certificate.records.certificate import Certificate
    from ergocert.core.errors import ErgocertError, InputError
else:

    def __getattr__(name: str) -> object:
        for module, names in _NAMES.items():
            if name in names:
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'ergocert' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
