//! Imports, the order among nodes, and blueprints that are very wrong or very large.

use std::fmt::Write;

use super::*;

#[test]
fn the_bundled_definitions_import_under_every_version() {
    for minor in 0..=5 {
        let text = format!(
            "tosca_definitions_version: cloudify_dsl_1_{minor}
imports:
  - http://www.getcloudify.org/spec/cloudify/4.5/types.yaml
  - cloudify/types/types.yaml
  - plugin:cloudify-terraform-plugin?version=>=0.19
node_templates:
  engine: {{type: cloudify.nodes.terraform}}
  module: {{type: cloudify.nodes.terraform.Module, properties: {{resource_config: {{source: {{location: x}}}}}}}}"
        );
        let blueprint = Blueprint::load("main.yaml", &Files(&[("main.yaml", &text)])).unwrap();
        assert!(blueprint.outline().nodes["module"].operations.contains_key("terraform.reload"));
    }
}

#[test]
fn a_file_from_a_url_imports_its_neighbours_from_there() {
    let files = [
        (
            "main.yaml",
            "{tosca_definitions_version: cloudify_dsl_1_5, imports: ['https://example.com/a/b.yaml']}",
        ),
        ("https://example.com/a/b.yaml", "imports: [../c.yaml]"),
        ("https://example.com/c.yaml", "outputs: {found: {value: 1}}"),
    ];
    assert!(Blueprint::load("main.yaml", &Files(&files)).unwrap().outline().outputs.contains_key("found"));
}

#[test]
fn every_problem_is_reported_once_and_causes_no_other() {
    let error = load(
        "inputs: {region: {}}
node_templates:
  a: {type: Typo}
  b: {type: T, properties: {p: {get_property: [a, anything]}, q: {get_input: regoin}}}
  c: {type: T, properties: {p: {get_property: [b, q]}, r: 1}}
outputs: {far: {value: {get_sys: [deployment, colour]}}}
groups: {all: {membres: [a]}}",
    );
    let error = error.err().unwrap();
    let mut lines: Vec<_> = error.diagnostics().iter().map(|problem| problem.labels[0].0.line()).collect();
    lines.sort_unstable();
    assert_eq!(lines, [6, 7, 8, 9, 10], "{error}");
    for words in ["did you mean `region`?", "cannot read `colour`", "did you mean `members`?"] {
        assert!(error.to_string().contains(words), "{error}");
    }
}

#[test]
fn a_cycle_lists_its_members_and_no_bystander() {
    let node = |id: &str, target: &str| {
        format!(
            "  {id}: {{type: T, relationships: [{{type: cloudify.relationships.depends_on, target: {target}}}]}}\n"
        )
    };
    let nodes = [node("outside", "a"), node("a", "b"), node("b", "c"), node("c", "a")].concat();
    assert!(refusal(&format!("node_templates:\n{nodes}")).contains("cycle: `a` -> `b` -> `c` -> `a`\n"));
}

#[test]
fn reading_an_attribute_orders_nodes_unless_that_closes_a_cycle() {
    let topology = topology(
        "node_templates:
  a: {type: T, properties: {p: [{get_attribute: [b, x]}, {get_attribute: [a, x]}, {get_attribute: [c, x]}]}}
  b: {type: T, properties: {p: {get_attribute: [a, x]}}}
  c:
    type: T
    properties: {p: [{get_attribute: [a, x]}, {get_attribute: [b, x]}]}
    relationships: [{type: cloudify.relationships.depends_on, target: a}]",
    );
    let reads: Vec<_> = topology.nodes.values().map(|node| node.reads_from.join(",")).collect();
    assert_eq!(reads, ["b", "", "b"]);
}

#[test]
fn a_contained_instance_links_to_its_own_host() {
    let topology = topology(
        "node_templates:
  app: {type: T, instances: {deploy: 2}, relationships: [{type: cloudify.relationships.contained_in, target: vm}]}
  vm: {type: T, instances: {deploy: 2}}",
    );
    let links: Vec<_> =
        topology.instances().unwrap().into_iter().flat_map(|instance| instance.links).collect();
    assert_eq!(links, [(0, 4), (0, 4), (0, 5), (0, 5)]);
}

#[test]
fn a_chain_through_ten_thousand_nodes_needs_no_deep_stack() {
    let mut body = "node_templates:\n".to_owned();
    for number in 0..10_000 {
        let next = number + 1;
        let properties = format!("{{p: {{get_property: [n{next}, p]}}, q: {{get_attribute: [n{next}, q]}}}}");
        writeln!(body, "  n{number}: {{type: T, properties: {properties}}}").unwrap();
    }
    let topology = topology(&format!("{body}  n10000: {{type: T, properties: {{p: end, q: end}}}}"));
    let first = &topology.nodes[0].properties;
    assert_eq!(first.get("p"), Some(&"end".into()));
    assert_eq!(functions::run(first.get("q").unwrap(), &topology, "{}").unwrap(), "end".into());
    assert_eq!(topology.instances().unwrap().len(), 10_001);
}

#[test]
fn functions_cannot_grow_a_value_without_bound() {
    let chain = |link: &str| {
        let node = |n: usize| {
            format!("  n{n}: {{type: T, properties: {{p: {}}}}}\n", link.replace('#', &(n - 1).to_string()))
        };
        let nodes: String = (1..150).map(node).collect();
        refusal(&format!(
            "node_templates:\n  n0: {{type: T, properties: {{p: {}}}}}\n{nodes}",
            "x".repeat(1000)
        ))
    };
    assert!(chain("[{get_property: [n#, p]}]").contains("more than 100 deep"));
    assert!(chain("{concat: [{get_property: [n#, p]}, {get_property: [n#, p]}]}").contains("copy more than"));
}

#[test]
fn every_old_address_of_the_bundled_definitions_works_offline() {
    for import in [
        "cloudify/types/types_1_4.yaml",
        "https://www.getcloudify.org/spec/cloudify/3.4m5/types.yaml",
        "http://www.getcloudify.org.s3.amazonaws.com/spec/cloudify/4.3/types.yaml",
        "https://raw.githubusercontent.com/cloudify-cosmo/cloudify-manager/master/resources/rest-service/cloudify/types/types.yaml",
        "https://github.com/cloudify-incubator/cloudify-terraform-plugin/releases/download/0.7/plugin.yaml",
        "https://github.com/cloudify-cosmo/cloudify-terraform-plugin/releases/download/latest/v2_plugin.yaml",
        "http://repository.cloudifysource.org/cloudify/wagons/cloudify-terraform-plugin/0.19.8/plugin_1_4.yaml",
    ] {
        let text = format!(
            "{{tosca_definitions_version: cloudify_dsl_1_4, imports: [cloudify/types/types.yaml, '{import}']}}"
        );
        Blueprint::load("main.yaml", &Files(&[("main.yaml", &text)])).unwrap();
    }
}

#[test]
fn a_stored_blueprint_brings_its_own_imports_and_scripts() {
    let with = |imports: &str| {
        let main = format!("{{tosca_definitions_version: cloudify_dsl_1_5, imports: [{imports}]}}");
        let files = [
            ("main.yaml", main.as_str()),
            ("blueprint:db/main.yaml", "imports: [cloudify/types/types.yaml, parts/node.yaml]"),
            (
                "blueprint:db/parts/node.yaml",
                "node_templates: {server: {type: cloudify.nodes.Root, interfaces: {i: {run: bin/run.sh}}}}",
            ),
            ("blueprint:db/bin/run.sh", ""),
        ];
        Blueprint::load("main.yaml", &Files(&files)).map_err(|error| error.to_string())
    };
    let blueprint = with("'a--blueprint:db'").unwrap();
    assert_eq!(
        blueprint.outline().nodes["a--server"].operations["i.run"].implementation,
        "blueprint:db/bin/run.sh"
    );
    assert!(with("'blueprint:db'").err().unwrap().contains("needs a namespace"));
    assert!(
        with("'a--blueprint:db', 'a--blueprint:web'").err().unwrap().contains("cannot share the namespace")
    );
}

#[test]
fn a_namespace_comes_off_a_plugins_name() {
    let text = "tosca_definitions_version: cloudify_dsl_1_5
imports: [cloudify/types/types.yaml, 'a--plugin:cloudify-terraform-plugin']
node_templates:
  module: {type: cloudify.nodes.terraform.Module, properties: {resource_config: {source: {location: x}}}}";
    let blueprint = Blueprint::load("main.yaml", &Files(&[("main.yaml", text)])).unwrap();
    let operation = &blueprint.outline().nodes["module"].operations["terraform.reload"];
    assert_eq!(operation.implementation, format!("a--{}", operation.plain_implementation()));
    assert!(blueprint.outline().workflows["a--reload_terraform_template"].plain_mapping().starts_with("tf."));
}

#[test]
fn links_stay_inside_one_instance_of_a_scaling_group() {
    let topology = topology(
        "node_templates:
  db: {type: T}
  app: {type: T, instances: {deploy: 2}, relationships: [{type: cloudify.relationships.connected_to, target: db}]}
groups: {cell: {members: [db, app]}}
policies: {two: {type: cloudify.policies.scaling, targets: [cell], properties: {default_instances: 2}}}",
    );
    let apps = topology.instances().unwrap().into_iter().skip(2);
    let found: Vec<_> = apps.map(|app| (app.index, app.groups[0].1, app.links)).collect();
    assert_eq!(
        found,
        [(1, 0, vec![(0, 0)]), (2, 0, vec![(0, 0)]), (3, 1, vec![(0, 1)]), (4, 1, vec![(0, 1)])]
    );
}

#[test]
fn what_only_a_manager_does_is_kept_for_a_later_refusal() {
    let topology = topology(
        "node_templates: {vm: {type: T}}
groups: {watched: {members: [vm], policies: {up: {type: cloudify.policies.types.host_failure}}}}
upload_resources: {plugin_resources: [a.wgn]}",
    );
    let lines: Vec<_> =
        topology.needs_of_a_manager().iter().map(|need| need.diagnostics()[0].labels[0].0.line()).collect();
    assert_eq!(lines, [5, 6]);
}
