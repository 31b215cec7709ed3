"""The part of Cloudify's REST client that `cloudify.manager.get_rest_client` needs."""

from cloudify._unsupported import refuse_others

from . import exceptions

__all__ = ["exceptions"]
__getattr__ = refuse_others(__name__)
