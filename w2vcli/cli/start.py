"""The entry point of the executable. It takes over Ctrl-C before it imports anything slow."""

import gc
import os
import signal

GC_THRESHOLD = 200_000  # the default would search for cycles hundreds of times among what imports create


def main() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda number, frame: os._exit(128 + number))
    gc.set_threshold(GC_THRESHOLD)
    from w2vcli.cli import main

    main.main()
