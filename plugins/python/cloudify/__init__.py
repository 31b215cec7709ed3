"""The part of Cloudify's Python API that kedge gives to scripts."""

from . import context, decorators, exceptions, manager, state, utils
from ._unsupported import refuse_others
from .state import ctx

__all__ = ["context", "ctx", "decorators", "exceptions", "manager", "state", "utils"]
__getattr__ = refuse_others(__name__)
