"""Apart from the tests, so that a pool process need not import pytest."""

import os
import signal
import time

import numpy as np

from ergocert.core.errors import InputError


def pid(context):
    return os.getpid()


def never_end(context, mark):
    mark.write_text(str(os.getpid()))
    time.sleep(3600)


def echo(context, value):
    return value


def refuse(context):
    raise InputError("No.", fields=["target"])


def fail(context):
    raise TimeoutError("a secret cell")


def allocate(context):
    return len(np.empty(2**29))


def die(context):
    os.kill(os.getpid(), signal.SIGKILL)
