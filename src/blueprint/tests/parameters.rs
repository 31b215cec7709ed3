//! Values from the command line, and binding them to a workflow.

use super::*;

#[test]
fn text_is_read_as_the_declared_type_or_else_the_defaults() {
    for (declaration, text, expected) in [
        ("{type: string}", "[1]", "'[1]'"),
        ("{type: integer}", "010", "10"),
        ("{type: float}", "1e3", "1000.0"),
        ("{type: boolean}", "TRUE", "true"),
        ("{type: list}", "[a,b]", "[a, b]"),
        ("{type: list}", "a, 1", "[a, '1']"),
        ("{type: list, item_type: integer}", "1,2", "[1, 2]"),
        ("{type: dict}", "{a: 1}", "{a: 1}"),
        ("{}", "3", "'3'"),
        ("{default: 1}", "3", "3"),
        ("{default: 1}", "auto", "auto"),
        ("{default: []}", "a", "[a]"),
        ("{default: {get_secret: token}}", "a: b", "'a: b'"),
    ] {
        let blueprint = load(&format!("inputs: {{x: {declaration}}}")).unwrap();
        assert_eq!(blueprint.inputs()["x"].read_text("x", text).unwrap(), yaml(expected), "{declaration}");
    }
    let blueprint = load("inputs: {x: {type: integer}}").unwrap();
    let error = blueprint.inputs()["x"].read_text("x", "many").unwrap_err();
    assert_eq!(error.to_string(), "the value given for `x` must be an integer");
}

#[test]
fn a_stored_workflow_still_checks_and_completes_its_parameters() {
    let topology = topology(
        "data_types: {Window: {properties: {day: {}, hour: {type: integer, default: 2}}}}
workflows:
  patch:
    mapping: script.patch
    parameters:
      window: {type: Window}
      tries: {default: 1, constraints: [{less_than: 5}]}
      force: {type: boolean, default: null}
      note: {required: false}",
    );
    let stored: Topology = serde_json::from_str(&serde_json::to_string(&topology).unwrap()).unwrap();
    let bind = |given: &str, allow_custom| stored.workflows["patch"].bind("patch", map(given), allow_custom);
    assert_eq!(
        bind("{window: {day: 7}, extra: 1}", true).unwrap(),
        map("{window: {day: 7, hour: 2}, tries: 1, force: null, extra: 1}")
    );
    let error = bind("{tries: 5, froce: true}", false).unwrap_err().to_string();
    for words in ["`window` of workflow `patch` is required", "less than `5`", "did you mean `force`?"] {
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn a_secret_input_that_breaks_a_constraint_is_neither_shown_nor_quoted() {
    let blueprint = load("inputs: {password: {constraints: [{min_length: 12}]}}").unwrap();
    let error =
        blueprint.topology(Map::from_iter([("password", yaml("hunter2").into_secret())])).unwrap_err();
    assert!(!error.to_string().contains("hunter2"));
    assert!(error.diagnostics()[0].labels.iter().all(|(span, _)| span.file.name == "main.yaml"));
}
