"""A plugin whose cloud is a folder. While that holds `hold`, a create waits before it notes its file."""

import os
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

from cloudify.decorators import operation
from cloudify.exceptions import NonRecoverableError
from cloudify.manager import get_rest_client
from cloudify_rest_client.exceptions import CloudifyClientError
from cloudify_types.shared_resource.operations import execute_workflow


@operation
def create(ctx, **_):
    cloud = Path(ctx.plugin.properties["cloud"]["value"])
    text, file = ctx.node.properties["text"], cloud / uuid.uuid4().hex
    file.write_text(text)
    if (cloud.parent / "unanswered").exists():
        raise TimeoutError("the cloud has not answered")
    (cloud.parent / "pid").write_text(str(os.getpid()))
    while (cloud.parent / "hold").exists():
        time.sleep(0.02)
    ctx.logger.info("Wrote %s", text)
    ctx.instance.runtime_properties.update({"path": str(file), "copy": f"text={text}"})
    if (cloud.parent / "fails").exists():
        raise OSError("it cannot be tagged")


@operation
def poststart(ctx, **_):
    ctx.instance.runtime_properties["reads"] = ctx.instance.runtime_properties.get("reads", 0) + 1
    targets = [own.target.instance.id for own in ctx.instance.relationships]
    parameters = {"operation": ctx.operation.name, "node_instance_ids": targets}
    get_rest_client().executions.start(ctx.deployment.id, "execute_operation", parameters, force=True)


@operation
def link(ctx, **_):
    if ctx.operation.retry_number == 0:
        return ctx.operation.retry("not yet", retry_after=0.01)
    client = get_rest_client()
    client.secrets.create("made", client.secrets.get("word").value + "-made")
    ctx.target.instance.runtime_properties["read_by"] = ctx.source.node.id
    properties = ctx.source.instance.runtime_properties
    properties["resource"] = ctx.get_resource("files/note.txt").decode()
    properties["temporary"] = tempfile.mkdtemp()
    properties["folder"] = os.listdir(ctx.download_directory("files"))
    properties["targets"] = [(own.type_hierarchy[-1], own.target.node.id) for own in ctx.source.instance.relationships]


@operation
def update(ctx, **_):
    updates = get_rest_client().deployment_updates
    latest = updates.list(deployment_id=ctx.deployment.id, sort="created_at")[-1]
    ctx.logger.info("Updating to %s", updates.get(latest.id)["new_blueprint_id"])


@operation
def check_drift(ctx, **_):
    """It answers as the Kubernetes plugin does."""
    if not Path(ctx.instance.runtime_properties["path"]).exists():
        raise NonRecoverableError("it failed", causes=[{"message": "The resource has drifted: the file is gone"}])
    return [None]


@operation
def delete(ctx, **_):
    if (Path(ctx.plugin.properties["cloud"]["value"]).parent / "stuck").exists():
        raise NonRecoverableError("it is stuck")
    if "path" in ctx.instance.runtime_properties:
        Path(ctx.instance.runtime_properties.pop("path")).unlink(missing_ok=True)


@operation
def ask(ctx, **_):
    ctx.instance.runtime_properties["asked"] = True
    with suppress(CloudifyClientError):
        get_rest_client().node_instances.update(ctx.instance.id, runtime_properties={"with": "no version"})
    try:
        execute_workflow("install")
    except NonRecoverableError as error:
        ctx.logger.info("%s", error)
    try:
        get_rest_client().tokens.list()
    except Exception as error:
        raise NonRecoverableError(f"refused: {error}") from error


@operation
def sleep(**_):
    time.sleep(100)
