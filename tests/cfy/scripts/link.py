from cloudify import ctx

ctx.source.instance.runtime_properties["peer"] = ctx.target.instance.runtime_properties["typed"]
ctx.target.instance.runtime_properties["peer"] = ctx.source.node.id
