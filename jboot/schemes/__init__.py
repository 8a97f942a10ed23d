"""Schemes: what one resample is."""

from jboot.schemes.base import Scheme
from jboot.schemes.independent import IID

__all__ = ["IID", "Scheme"]
