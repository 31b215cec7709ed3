"""Chooses what every resource's name starts with."""

import string

from cloudify import ctx
from cloudify.utils import id_generator

# A second run must not rename everything.
if "value" not in ctx.instance.runtime_properties:
    prefix = ctx.node.properties["chosen"] or id_generator(6, string.ascii_lowercase)
    ctx.instance.runtime_properties["value"] = prefix
    ctx.logger.info("Names start with %s", prefix)
