"""Small helpers."""

from __future__ import annotations

import secrets
import string
from typing import Sequence

from ._unsupported import refuse_others

__getattr__ = refuse_others(__name__)


def id_generator(size: int = 6, chars: Sequence[str] = string.ascii_uppercase + string.digits) -> str:
    """Random text. Scripts make passwords with it, so it draws on the system's source of randomness."""
    return "".join(map(secrets.choice, [chars] * size))
