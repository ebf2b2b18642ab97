"""Counting the files that a job leaves open."""

import gc

import psutil


def files_left_open(job, calls):
    """With the cycle collector off, and the job's results kept."""
    job()  # a library may open files of its own on first use
    gc.collect()
    gc.disable()
    try:
        process = psutil.Process()
        before = process.num_fds()
        results = [job() for _ in range(calls)]
        left = process.num_fds() - before
        results.clear()
        return left
    finally:
        gc.enable()
