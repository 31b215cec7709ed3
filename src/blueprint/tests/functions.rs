//! What functions do with `SELF`, secrets and unknown values, before and during a run.

use super::*;
use crate::blueprint::{InstanceRef, Runtime, evaluate};
use crate::model::{Data, ErrorKind, MASK};

/// Runtime properties by node, each node being its own only instance. `later` has not run yet.
struct Stored(Map);

impl Runtime for Stored {
    fn instance(&self, reference: &str) -> Result<Option<InstanceRef>> {
        Ok(Some(InstanceRef { id: reference.to_owned(), node_id: reference.to_owned(), index: 1 }))
    }

    fn runtime_property(&self, instance_id: &str, name: &str) -> Result<Option<Value>> {
        let stored = self.0.get(instance_id).and_then(|properties| properties.get(name)).cloned();
        Ok(stored.or_else(|| (instance_id == "later").then(Value::unknown)))
    }

    fn instances(&self, node_id: &str) -> Result<Vec<InstanceRef>> {
        let own = InstanceRef { id: node_id.to_owned(), node_id: node_id.to_owned(), index: 1 };
        Ok(vec![own.clone(), InstanceRef { id: format!("{node_id}2"), index: 2, ..own }])
    }

    /// Capabilities are stored like runtime properties, under the deployment's id.
    fn capability(&self, deployment_id: &str, name: &str) -> Result<Value> {
        self.runtime_property(deployment_id, name)?
            .ok_or_else(|| Error::new(format!("`{deployment_id}` has no `{name}`")).kind(ErrorKind::NotFound))
    }

    fn group_members(&self, _: &str) -> Result<Vec<String>> {
        Ok(self.0.names().map(String::from).collect())
    }

    fn label(&self, key: &str) -> Result<Vec<String>> {
        Ok(if key == "csys-obj-parent" { vec!["east".to_owned()] } else { Vec::new() })
    }

    fn system(&self, entity: &str, property: &str) -> Result<Value> {
        Ok(format!("{entity} {property}").into())
    }

    fn consumers(&self) -> Result<Vec<(String, String)>> {
        Ok(vec![("shop".to_owned(), "The shop".to_owned())])
    }

    fn secret(&self, key: &str) -> Result<Value> {
        match key {
            "login" => Ok(Value::from(r#"{"user": "hunter2"}"#).into_secret()),
            "word" => Ok(Value::from("hunter2").into_secret()),
            _ => Err(Error::new(format!("no secret `{key}`"))),
        }
    }
}

pub fn run(value: &Value, topology: &Topology, stored: &str) -> Result<Value> {
    evaluate(value, topology, None, &Stored(map(stored)))
}

fn nodes() -> Topology {
    topology(
        "node_templates:
  later: {type: T}
  db: {type: T, properties: {p: {at: {get_attribute: [SELF, ip]}}, q: {get_attribute: [SELF, q]}}}
  web: {type: T, properties: {p: {get_property: [db, p]}, q: {a: 1, b: {get_property: [SELF, q, a]}}}}",
    )
}

#[test]
fn self_keeps_meaning_the_node_where_it_was_written() {
    let topology = nodes();
    assert_eq!(topology.nodes["web"].properties.get("p"), Some(&yaml("at: {get_attribute: [db, ip]}")));
    assert_eq!(topology.nodes["web"].reads_from, ["db"]);
    let through_property = yaml("get_attribute: [db, p, at]");
    assert_eq!(run(&through_property, &topology, "db: {ip: here}").unwrap(), "here".into());
}

#[test]
fn one_field_of_a_property_may_read_another() {
    assert_eq!(nodes().nodes["web"].properties.get("q"), Some(&yaml("{a: 1, b: 1}")));
}

#[test]
fn an_attribute_is_the_runtime_property_then_the_property_then_null() {
    let value =
        yaml("[{get_attribute: [web, p]}, {get_attribute: [web, q, a]}, {get_attribute: [web, q, z]}]");
    assert_eq!(run(&value, &nodes(), "web: {p: set, q: {}}").unwrap(), yaml("[set, 1, null]"));
    let circular = run(&yaml("get_attribute: [db, q]"), &nodes(), "{}").unwrap_err();
    assert!(circular.to_string().contains("property `q` of node `db` depends on its own value"));
}

#[test]
fn a_missing_output_names_the_node_and_its_outputs() {
    let error =
        run(&yaml("get_attribute: [db, outputs, url, value]"), &nodes(), "db: {outputs: {host: 1, port: 2}}");
    assert_eq!(
        error.unwrap_err().to_string(),
        "test.yaml:1: node `db` has no output named `url`\nhelp: its outputs are `host`, `port`"
    );
}

#[test]
fn a_result_is_never_taken_for_a_function() {
    let value = yaml("[{get_attribute: [db, x]}, {get_attribute: [web, p, at]}]");
    let result = run(&value, &nodes(), "db: {x: {get_secret: word}, ip: {get_secret: word}}").unwrap();
    assert_eq!(result, yaml("[{get_secret: word}, {get_secret: word}]"));
}

#[test]
fn unknown_spreads_through_paths_and_concat() {
    let value = yaml("concat: [a, {get_attribute: [later, outputs, x, value]}]");
    assert!(run(&value, &nodes(), "{}").unwrap().data == Data::Unknown);
    let blueprint =
        load("inputs: {a: {}}\noutputs: {o: {value: {concat: [x, {get_input: [a, b, 0]}]}}}").unwrap();
    assert!(blueprint.outline().outputs["o"].value.data == Data::Unknown);
}

#[test]
fn whatever_is_made_from_a_secret_is_secret() {
    let value = yaml("[{get_secret: [login, user]}, {concat: [a, {get_secret: word}]}, {concat: [a, b]}]");
    let result = run(&value, &nodes(), "{}").unwrap();
    assert_eq!(result, yaml("[hunter2, ahunter2, ab]"));
    assert_eq!(masked(&result), format!(r#"["{MASK}","{MASK}","ab"]"#));

    let blueprint =
        load("inputs: {a: {}}\noutputs: {o: {value: {merge: [{b: 1}, {get_input: [a, x]}]}}}").unwrap();
    let topology = blueprint.topology(Map::from_iter([("a", yaml("x: {c: 2}").into_secret())])).unwrap();
    assert_eq!(masked(&topology.outputs["o"].value), format!(r#"{{"b":1,"c":"{MASK}"}}"#));
}

#[test]
fn no_error_shows_a_secret() {
    for call in [
        "get_secret: [word, x]",
        "get_secret: [login, {get_secret: word}]",
        "get_secret: {get_secret: word}",
        "get_attribute: [{get_secret: word}, x]",
        "get_attribute: [db, outputs, {get_secret: word}]",
        "get_attributes_list: [{get_secret: word}, x]",
        "get_capability: [{get_secret: word}, x]",
        "get_environment_capability: [{get_secret: word}, x]",
        "get_label: {get_secret: word}",
        "get_sys: [deployment, {get_secret: word}]",
    ] {
        let error = run(&yaml(call), &nodes(), "db: {outputs: {}}").unwrap_err().to_string();
        assert!(!error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_path_goes_on_into_a_secret_that_an_input_names() {
    let topology = topology(
        "inputs: {a: {default: {get_secret: login}}}\noutputs: {o: {value: {get_input: [a, user]}}}",
    );
    assert_eq!(topology.outputs["o"].value, yaml("get_secret: [login, user]"));
    assert_eq!(topology.secrets_named().into_iter().map(|(name, _)| name).collect::<Vec<_>>(), ["login"]);
}

#[test]
fn concat_writes_values_as_python_does() {
    let value = yaml("concat: [true, null, 3.0, 1.0e+16, 1.5e-7, [a, \"it's\", {b: 1}]]");
    assert_eq!(
        run(&value, &nodes(), "{}").unwrap(),
        r#"TrueNone3.01e+161.5e-07['a', "it's", {'b': 1}]"#.into()
    );
}

#[test]
fn each_runtime_function_gives_its_shape() {
    let stored =
        "{db: {ip: a, net: {port: 1}}, db2: {ip: b}, east: {url: [x, y], zone: 3}, west: {url: [z]}}";
    for (call, expected) in [
        ("get_attributes_list: [db, ip]", "[a, b]"),
        ("get_attributes_list: [db, node_instance_index]", "[1, 2]"),
        (
            "get_attributes_dict: [db, ip, [net, port]]",
            "{db: {ip: a, net.port: 1}, db2: {ip: b, net.port: null}}",
        ),
        ("get_capability: [east, url, 1]", "'y'"),
        ("get_environment_capability: zone", "3"),
        ("get_group_capability: [all, url, 0]", "[x, z]"),
        ("get_group_capability: [all, 'deployment_id:zone']", "{east: 3}"),
        ("get_group_capability: [all, [zone, url]]", "[[3, [x, y]], [null, [z]]]"),
        ("get_label: csys-obj-parent", "[east]"),
        ("get_label: [csys-obj-parent, '0']", "east"),
        ("get_sys: [tenant, name]", "tenant name"),
        ("[{get_consumers: ids}, {get_consumers: names}, {get_consumers: count}]", "[[shop], [The shop], 1]"),
        ("string_split: [{get_sys: [deployment, id]}, ' ', -1]", "id"),
    ] {
        assert_eq!(run(&yaml(call), &nodes(), stored).unwrap(), yaml(expected), "{call}");
    }
}

#[test]
fn secret_and_unknown_parts_survive_the_functions_that_gather() {
    let stored =
        Stored(Map::from_iter([("db", Map::from_iter([("key", yaml("[k]").into_secret())]).into())]));
    for call in [
        "get_attributes_list: [db, key, 0]",
        "get_attributes_dict: [db, key]",
        "get_capability: [db, key, 0]",
        "get_group_capability: [all, key]",
    ] {
        assert!(evaluate(&yaml(call), &nodes(), None, &stored).unwrap().holds_secret(), "{call}");
        let unknown = call.replace("all", "{get_attribute: [db, x]}").replace("db", "later");
        assert!(!run(&yaml(&unknown), &nodes(), "{}").unwrap().is_known(), "{unknown}");
    }
}
