"""For other processes, which cannot find a function by the name `conftest` that folders share."""

from cocoeval_lite._native.discovery import every_kernel


def load_kernel(number):
    every_kernel()[number].load()
