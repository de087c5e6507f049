"""How often one standard fit launches work on a GPU, and how often it waits for it. This needs no GPU.

    python -m bench.gpu.launches

The Triton back end runs on CPU tensors, with the fused kernel answering in the place of its own. Every tensor
operation that is not a view counts as one launch, and every value that the host reads as one wait.
"""

import threading
from collections import Counter
from contextlib import ExitStack
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from ergocert.core.backends import gpu, trial
from ergocert.core.backends.fused import FusedBackend
from ergocert.core.compute import Compute
from ergocert.core.fitting import gibbs
from tests.support.samples import read, run_fit, weather

_FREE = ("aten.new_empty", "aten.empty", "aten.lift_fresh", "aten._unsafe_view")
_WAITS = ("aten._local_scalar_dense", "aten.item", "aten.is_nonzero", "aten.nonzero")


class Counting(TorchDispatchMode):
    def __init__(self, counts):
        super().__init__()
        self.counts = counts

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if str(operation).startswith(_WAITS):
            self.counts["waits"] += 1
        elif not (operation.is_view or str(operation).startswith(_FREE)):
            self.counts["launches"] += 1
        return operation(*args, **kwargs or {})


class StandIn:
    """Takes the kernel's arguments, and leaves the fused kernel's sums in its first tile."""

    def __init__(self, counts):
        self.counts, self.local = counts, threading.local()

    def backend(self, name, network, loss, inputs, targets):
        stand_in = self

        class Backend(gpu.TritonBackend):
            def _sums(self, *given):
                stand_in.local.backend = self
                return super()._sums(*given)

        return Backend(network, loss, inputs, targets, torch.device("cpu"))

    def __getitem__(self, grid):
        return self.launch

    def launch(self, inputs, targets, weights, names, count, losses, gradients, outputs, *_, **__):
        self.counts["launches"] += 1
        ours = self.local.backend
        with _disable_current_modes():
            if getattr(ours, "loaded", None) is not inputs:
                ours.loaded, ours.fused = (
                    inputs,
                    FusedBackend(ours.network, ours.loss, inputs.numpy().T, targets.numpy().T),
                )
            found = ours.fused.evaluate(weights.double().numpy(), bool(gradients.numel()), bool(outputs.numel()))
            terms = ours.rows * ours.loss.terms(ours.network.outputs)
            losses.zero_()[:, 0] = torch.from_numpy(found.risks * terms)
            gradients[:, 0] = torch.from_numpy(found.gradients * terms)
            outputs.copy_(torch.from_numpy(found.outputs).mT)


def on_a_pretend_gpu(stack, counts):
    """Make fits take the GPU's path, with CPU tensors."""
    stand_in = StandIn(counts)
    stack.enter_context(patch.object(gpu, "kernel", stand_in))
    stack.enter_context(patch.object(trial, "on_cuda", stand_in.backend))
    stack.enter_context(patch.object(trial, "fault_of", lambda *_: None))
    stack.enter_context(patch.object(torch.cuda, "is_available", lambda: True))


def counted_fit(table, **fields):
    """The fit, and its counts. Only the sampler holds tensors on the GPU."""
    counts = Counter()

    def counting(method):
        def to_host(tensor):
            counts["waits"] += 1
            return tensor

        def counted(*given):
            with Counting(counts), patch.object(torch.Tensor, "cpu", to_host):
                return method(*given)

        return counted

    with ExitStack() as stack:
        on_a_pretend_gpu(stack, counts)
        for name in ("from_start", "from_prior"):
            stack.enter_context(patch.object(gibbs._Sampler, name, counting(getattr(gibbs._Sampler, name))))
        return run_fit(table, Compute("cuda", "triton"), **fields), counts


if __name__ == "__main__":
    print(dict(counted_fit(read(weather(10_000)), target="heat", effort="standard", holdout=0.2)[1]))
