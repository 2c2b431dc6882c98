#!/usr/bin/python3
"""Times Tamis and its peers on the same data, after checking their answers.

docs/benchmarks.md gives the method of each row.
"""

import argparse

import speed_files
import speed_growth
import speed_sockets
from common import Table, main

if __name__ == "__main__":
    main(argparse.ArgumentParser(description=__doc__), Table(
        "Speed. Usage is CPU seconds / wall seconds / MB. A ratio is the "
        "peer's figure over Tamis's.",
        ("Work", "Tamis", "Peer", "Its usage", "CPU", "Wall", "Memory",
         "Target"), speed_files.ROWS | speed_sockets.ROWS), Table(
        "Growth. Usage is CPU seconds / wall seconds / MB; `us` is CPU "
        "microseconds a document.",
        ("Work", "Documents", "1x", "10x", "us, 1x", "us, 10x", "Growth",
         "scikit-learn's CPU over Tamis's"), speed_growth.ROWS))
