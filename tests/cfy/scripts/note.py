from pathlib import Path

from cloudify import ctx
from cloudify.exceptions import NonRecoverableError
from cloudify.state import ctx_parameters as inputs

operation = ctx.operation.name.replace("cloudify.interfaces.", "")
if "side" in inputs:
    own = getattr(ctx, inputs["side"])
    call = f"{ctx.source.node.id}>{ctx.target.node.id}.{inputs['side']}.{operation.split('.')[1]}"
else:
    own = ctx
    call = f"{ctx.node.id}.{operation}"

properties = own.instance.runtime_properties
properties[call] = properties.get(call, 0) + 1
properties["port"] = own.node.properties["settings"]["port"]

folder = Path(inputs["folder"])
with (folder / "calls").open("a") as calls:
    print(call, inputs.get("more", ""), file=calls)
if (folder / "broken" / call).exists():
    raise NonRecoverableError("broken")
