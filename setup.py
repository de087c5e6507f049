"""All else is in pyproject.toml. On this one platform, pip would only say that it finds no version of torch."""

import platform

from setuptools import setup

if (platform.system(), platform.machine()) == ("Darwin", "x86_64"):
    raise SystemExit(
        "Ergocert needs torch, which has no build for Intel Macs. Run it in Docker, or on Apple silicon, use a "
        "Python that is built for arm64."
    )

setup()
