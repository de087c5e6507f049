"""This keeps a GPU worker's processes agreed on whether its GPU works, and finds out when a fault has passed.

A process that is about to take a fit tries the GPU. If that fails, it leaves a note and is replaced, since CUDA seldom
recovers within a process. While the note stands, the worker is not listed as having a GPU, and its sweeper tries the
GPU again and again, each time in a new process. Run as a program, this module is that trial.
"""

import logging
import os
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from importlib.metadata import version
from pathlib import Path

from ergocert.core.compute import Device
from ergocert.core.errors import SetupError
from ergocert.store.settings import Settings, load_settings
from ergocert.worker.lease import WorkerContext

_PAUSE_SECONDS, _TRIAL_SECONDS = 30, 120
_TRIAL_COMMAND = [sys.executable, "-P", "-m", "ergocert.worker.gpu_health"]
# A worker's other processes inherit the name.
_NOTE = Path(
    os.environ.setdefault("_ERGOCERT_GPU_FAULT", f"{tempfile.gettempdir()}/ergocert-gpu-{secrets.token_hex(16)}")
)

logger = logging.getLogger(__name__)


def _without_gpu(settings: Settings) -> Device | None:
    """Give the device that a worker may use while its GPU is at fault: the CPU, or none if a GPU is demanded."""
    return None if settings.compute.demands_gpu else "cpu"


def _note_fault(error: SetupError) -> None:
    """Record that the GPU has failed its trial."""
    logger.error("%s It takes no fit until it passes a trial again.", error)
    _NOTE.touch()


def starting_device(settings: Settings) -> Device:
    """Name the kind of device that a worker is for. Celery's main process loads torch only if it must look for a GPU.

    Raises:
        SetupError: The settings contradict each other, or demand a GPU that does not work.
    """
    is_cpu_build = version("torch").endswith("+cpu")
    if not settings.compute.demands_gpu and (settings.device == "cpu" or is_cpu_build):
        return "cpu"
    from ergocert.core.backends.choice import listed_device, require_gpu

    if listed_device(settings.compute) == "cpu":
        return "cpu"
    try:
        require_gpu(settings.compute)
    except SetupError as error:
        if settings.compute.demands_gpu:
            raise
        _note_fault(error)
    return "cuda"


def device_for_next_job(worker: WorkerContext) -> Device | None:
    """Try the GPU if this worker has one, and name the device that can take a job now, or None if none can."""
    from ergocert.core.backends.choice import GpuError, require_gpu

    if worker.device == "cpu":
        return "cpu"
    if not _NOTE.exists():
        try:
            require_gpu(worker.settings.compute)
        except GpuError as error:
            _note_fault(error)
            worker.replace_process()
    return _without_gpu(worker.settings) if _NOTE.exists() else "cuda"


class GpuWatch:
    """This tells the sweeper which device its worker can use, and tries a GPU that is at fault again."""

    def __init__(self, settings: Settings, device: Device) -> None:
        self._settings, self._device, self._try_at = settings, device, 0.0

    def _try_again(self) -> None:
        """Try the GPU in a new process, and remove the note if it works."""
        try:
            subprocess.run(_TRIAL_COMMAND, capture_output=True, timeout=_TRIAL_SECONDS, check=True)
            _NOTE.unlink(missing_ok=True)
            logger.info("The GPU works again.")
        except (subprocess.SubprocessError, OSError):
            logger.warning("The GPU still fails its trial.")
        self._try_at = time.monotonic() + _PAUSE_SECONDS

    def device(self) -> Device | None:
        """Name the device that the worker can use now, or None. This never waits for a trial."""
        if self._device == "cpu" or not _NOTE.exists():
            return self._device
        if time.monotonic() >= self._try_at:
            self._try_at = float("inf")
            threading.Thread(target=self._try_again, daemon=True).start()
        return _without_gpu(self._settings)

    def close(self) -> None:
        """Remove any note, as the worker stops."""
        _NOTE.unlink(missing_ok=True)


if __name__ == "__main__":
    from ergocert.core.backends import choice

    choice.require_gpu(load_settings().compute)
