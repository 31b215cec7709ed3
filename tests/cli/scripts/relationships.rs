//! Scripts at the ends of a relationship, and scripts that look along one.

use serde_json::json;

use super::{blueprint, node};
use crate::support::Shell;

fn link(target: &str, source_script: &str, target_script: &str) -> String {
    let at = |script| {
        format!(
            "{{cloudify.interfaces.relationship_lifecycle: {{establish: {{implementation: {script}, max_retries: 0}}}}}}"
        )
    };
    format!(
        "    relationships: [{{type: cloudify.relationships.connected_to, target: {target}, source_interfaces: {}, target_interfaces: {}}}]\n",
        at(source_script),
        at(target_script)
    )
}

#[test]
fn both_ends_write_to_both_instances_at_once_and_lose_nothing() {
    let shell = Shell::new();
    // Each reads before the other writes, and then fails.
    let script = "import os, time
from cloudify import ctx
side = ctx.operation.relationship
ends = [ctx.source.instance.runtime_properties, ctx.target.instance.runtime_properties]
open('@ROOT@/cloud/' + side, 'w').close()
while len(os.listdir('@ROOT@/cloud')) < 2:
    time.sleep(0.01)
for kept in ends:
    kept[side] = ctx.source.node.id + '>' + ctx.target.node.id
    kept.setdefault('shared', {})[side] = True
raise ValueError()";
    shell.write("app/link.py", script);
    blueprint(&shell, &(node("db", "") + &node("web", "") + &link("db", "link.py", "link.py")));
    shell.fails("kedge install app --timeout 100").says("ValueError");
    let expected =
        json!({"source": "web>db", "target": "web>db", "shared": {"source": true, "target": true}});
    assert_eq!([shell.properties("db"), shell.properties("web")], [expected.clone(), expected]);
}

#[test]
fn many_sources_register_with_one_target_from_the_shell() {
    let shell = Shell::new();
    let script = "set -e; ! ctx node id
ctx target instance runtime_properties members.$(ctx source instance index) $(ctx target node properties settings.port)";
    shell.write("app/join.sh", script);
    shell.write("app/note.sh", "ctx source instance runtime_properties peer $(ctx target node id)");
    let db = node("db", "") + "    properties: {settings: {port: 5432}}\n";
    let four = "    capabilities: {scalable: {properties: {default_instances: 4}}}\n";
    blueprint(&shell, &(db + &node("web", "") + four + &link("db", "join.sh", "note.sh")));
    shell.ok("kedge install app").says("use `ctx source node` or `ctx target node`");
    assert_eq!(
        shell.properties("db"),
        json!({"members": {"1": "5432", "2": "5432", "3": "5432", "4": "5432"}})
    );
    assert_eq!(shell.properties("web"), json!({"peer": "db"}));
}

#[test]
fn a_node_reads_its_targets_but_cannot_change_them() {
    let shell = Shell::new();
    shell.write("app/host.sh", "ctx instance runtime_properties ip 192.0.2.7");
    let script = "from cloudify import ctx
link, = ctx.instance.relationships
seen = [link.type, link.target.node.id, link.target.instance.runtime_properties['ip'], ctx.instance.host_ip]
ctx.instance.runtime_properties['seen'] = seen + [ctx.get_resource_and_render('targets').decode()]
link.target.instance.runtime_properties['ip'] = 'other'";
    shell.write("app/look.py", script);
    shell.write(
        "app/targets",
        "{% for link in ctx.instance.relationships %}{{ link.target.node.id }}{% endfor %}",
    );
    let host = node("vm", "start: host.sh").replace("Thing", "cloudify.nodes.Compute")
        + "    properties: {agent_config: {install_method: none}}\n";
    let inside = "    relationships: [{type: cloudify.relationships.contained_in, target: vm}]\n";
    blueprint(&shell, &(host + &node("web", "create: look.py") + inside));
    shell.fails("kedge install app").says("can only be read");
    assert_eq!(
        shell.properties("web")["seen"],
        json!(["cloudify.relationships.contained_in", "vm", "192.0.2.7", "192.0.2.7", "vm"])
    );
    assert_eq!(shell.properties("vm"), json!({"ip": "192.0.2.7"}));
}
