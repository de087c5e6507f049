"""Apart from the tests, so that a pool process need not import pytest."""

import os
import signal
import time

import numpy as np


def pid(context):
    return os.getpid()


def never_end(context, mark, is_deaf=False):
    if is_deaf:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
    try:
        mark.write_text(str(os.getpid()))
        time.sleep(3600)
    finally:
        mark.write_text("cleared up")


def allocate(context):
    return len(np.empty(2**29))


def die(context):
    os.kill(os.getpid(), signal.SIGKILL)
