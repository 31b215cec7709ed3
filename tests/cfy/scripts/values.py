from cloudify import ctx, utils
from cloudify.state import ctx_parameters as inputs

properties = ctx.instance.runtime_properties
properties["inputs"] = [inputs["number"], inputs["nested"], inputs.get("absent", "default")]
properties["context"] = {
    "node": ctx.node.id,
    "port": ctx.node.properties["port"],
    "hierarchy": list(ctx.node.type_hierarchy),
    "operation": ctx.operation.name,
    "retry": ctx.operation.retry_number,
    "workflow": ctx.workflow_id,
    "deployment": ctx.deployment.id,
    "blueprint": ctx.blueprint.id,
    "main": __name__,
}
properties["context"]["added"] = len(utils.id_generator(9))
properties["targets"] = [
    [link.type, link.target.node.id, link.target.instance.runtime_properties["inline"]]
    for link in ctx.instance.relationships
]
properties["gone"] = 1
del properties["gone"]
with open(ctx.download_resource_and_render("scripts/page.txt", template_variables={"who": "all"})) as page:
    properties["rendered"] = page.read()
ctx.logger.info("%s is %d", "port", ctx.node.properties["port"])
