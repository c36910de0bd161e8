"""Arrange a template's memory so that forks are quick to make, small, and quick to end."""

import gc
import sys
from pathlib import Path

from . import linux

HUGE_PAGE = 2 * 1024 * 1024


def settle() -> None:
    gc.collect()
    gc.freeze()  # Or each fork's first collection would copy the whole heap.
    if sys.platform == "linux":
        _use_huge_pages()


def _use_huge_pages() -> None:
    """The kernel then copies and frees page tables in runs, not entry by entry."""
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, access, _, _, inode, *_ = line.split()
        if access == "rw-p" and inode == "0":
            start, end = (int(address, 16) for address in span.split("-"))
            for page in range(start + -start % HUGE_PAGE, end - HUGE_PAGE + 1, HUGE_PAGE):
                linux.collapse(page, HUGE_PAGE)
