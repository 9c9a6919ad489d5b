"""Runs `vnpu regress` and `vnpu sweep` on a Dask cluster."""

from .cases import run

__all__ = ["run"]
