"""Read many transcripts, on several processors when there is enough to read."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from time import monotonic
lazy import multiprocessing

from advisor_gate.stats.projects import TranscriptFile

PARALLEL_FROM = 32 << 20  # bytes of transcripts
MAX_WORKERS = 8


def read_all[Record](
    reader: Callable[[str], list[Record]], files: list[TranscriptFile], skipped: list[str]
) -> Iterator[Record]:
    """Yield what `reader` finds in each file. Files that cannot be read are added to `skipped`."""
    total = sum(file.size for file in files)
    apply = in_parallel if total > PARALLEL_FROM else map
    results = apply(partial(read_or_skip, reader), [file.path for file in files])
    done, started, shows_progress = 0, monotonic(), False
    for file, (records, errors) in zip(files, results):
        skipped += errors
        yield from records
        done += file.size
        shows_progress = sys.stderr.isatty() and monotonic() - started > 0.5
        if shows_progress:
            progress = f"Reading transcripts: {done >> 20} of {total >> 20} MB"
            print("\r" + progress, end="", file=sys.stderr)
    if shows_progress:
        print("\r\033[K", end="", file=sys.stderr)


def in_parallel[Record](function: Callable[[str], Record], paths: list[str]) -> Iterator[Record]:
    """Like `map`, in several processes."""
    try:
        workers = min(os.process_cpu_count() or 1, MAX_WORKERS)
        pool = multiprocessing.get_context("fork").Pool(workers)
    except OSError:  # some sandboxes have no semaphores
        yield from map(function, paths)
        return
    with pool:
        yield from pool.imap(function, paths, chunksize=len(paths) // 64 + 1)


def read_or_skip[Record](
    reader: Callable[[str], list[Record]], path: str
) -> tuple[list[Record], list[str]]:
    """Return a file's records, and the error if it cannot be read."""
    try:
        return reader(path), []
    except OSError as error:
        return [], [f"{path}: {error.strerror}"]
