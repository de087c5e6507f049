"""Long studies, in pieces that are kept on disk, so that an interrupted one goes on where it stopped."""

import hashlib
import json
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path

from threadpoolctl import threadpool_limits

ROOT = Path(__file__).parent.parent


def _results_file(study):
    """Named after the code, so that a change never reuses old results."""
    sources = [*(ROOT / "core").rglob("*.py"), *(ROOT / "bench" / study).rglob("*.py")]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources))).hexdigest()[:12]
    (folder := ROOT / "bench" / "results").mkdir(exist_ok=True)
    return folder / f"{study}-{digest}.jsonl"


def _on_one_thread(work, piece):
    with threadpool_limits(1):
        return work(*piece)


def run_pieces(study, work, pieces, alone=False):
    """{piece: work(*piece)}. Pieces are tuples of plain values, and results are JSON. Timed ones must run `alone`."""
    path = _results_file(study)
    # A line that was cut short has no newline.
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    path.write_text("".join(f"{line}\n" for line in lines))
    done = {tuple(piece): result for piece, result in map(json.loads, lines)}
    context = multiprocessing.get_context("spawn")
    executor = (
        ProcessPoolExecutor(1, context, max_tasks_per_child=1)
        if alone
        else ProcessPoolExecutor(os.cpu_count(), context)
    )
    try:
        pending = {executor.submit(_on_one_thread, work, piece): piece for piece in pieces if piece not in done}
        for count, future in enumerate(as_completed(pending), 1):
            done[pending[future]] = future.result()
            with path.open("a") as file:
                print(json.dumps([pending[future], future.result()]), file=file)
            print(f"\r{count}/{len(pending)} pieces", end="\n" * (count == len(pending)), file=sys.stderr)
    finally:
        executor.shutdown(cancel_futures=True)
    return {piece: done[piece] for piece in pieces}
