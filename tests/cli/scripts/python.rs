//! The `cloudify` package.

use serde_json::json;

use super::{blueprint, node, one_script};
use crate::support::Shell;

#[test]
fn a_script_has_its_context_and_typed_inputs() {
    let script = r#"
import copy, os, sys
from cloudify import ctx
from cloudify.decorators import operation
from cloudify.state import ctx_parameters as inputs

@operation(resumable=True)
def main():
    kept = ctx.instance.runtime_properties
    kept["inputs"] = [inputs["big"] + 1, inputs.map, inputs.get("absent"), os.environ.get("big"), os.environ["E"], sys.argv[1:]]
    kept["context"] = [ctx.node.id, ctx.node.type, ctx.deployment.id, ctx.blueprint.id, ctx.workflow_id, ctx.tenant_name]
    settings = copy.deepcopy(ctx.node.properties)
    settings["copy"] = True
    kept["port"] = settings["settings"]["port"]
    kept["page"] = open(ctx.download_resource_and_render("page", template_variables={"who": "é"}), encoding="utf-8").read()
    kept["raw"] = ctx.get_resource("page").decode()
    print("printed é")
    ctx.logger.warn("%s of %d", "one", 2)

if __name__ == "__main__":
    main()
    sys.exit(0)
"#;
    let inputs = "inputs: {big: 99999999999999999999, map: {a: [no]}, process: {env: {E: e}, args: [x]}}";
    let shell = one_script("a.py", script, inputs);
    shell.write("app/page", "{{ who }}:{{ ctx.instance.runtime_properties.port }}");
    shell.write("other/cloudify/__init__.py", "raise SystemExit('the installed one')");
    shell.ok("PYTHONPATH=@ROOT@/other kedge install app").says("<out> printed é").says("warning: one of 2");
    let properties = shell.properties("web");
    assert_eq!(
        properties["inputs"].to_string(),
        r#"[100000000000000000000,{"a":[false]},null,null,"e",["x"]]"#
    );
    assert_eq!(properties["context"], json!(["web", "Thing", "app", "app", "install", "default_tenant"]));
    assert_eq!([&properties["page"], &properties["raw"]], ["é:8080", &shell.read("app/page")]);
}

#[test]
fn runtime_properties_are_a_dictionary_whose_every_change_is_kept() {
    let shell = Shell::new();
    shell.write("app/a.py", "from cloudify import ctx\nctx.instance.runtime_properties = dict(deep={'list': [1]}, a=1, b=2, one=1)");
    let script = "from cloudify import ctx
kept = ctx.instance.runtime_properties
assert isinstance(kept, dict) and not kept.dirty
inner = kept['deep']['list']
inner.append(2)
del kept['a']
kept.update({'c': kept.pop('b')}, one=True)
assert kept.dirty
ctx.instance.update()
ctx.instance.refresh()
assert not kept.dirty
inner.append(3)
kept.setdefault('new', {})['key'] = 'value'
raise ValueError('after all that')";
    shell.write("app/b.py", script);
    blueprint(&shell, &node("web", "create: a.py, start: {implementation: b.py, max_retries: 0}"));
    let ran = shell.fails("kedge install app");
    ran.says("File \"b.py\", line 14, in <module>")
        .says("raise ValueError('after all that')")
        .lacks("run_script");
    assert_eq!(
        shell.properties("web"),
        json!({"deep": {"list": [1, 2, 3]}, "one": true, "c": 2, "new": {"key": "value"}})
    );
}

#[test]
fn what_is_unsupported_is_named_and_not_retried() {
    for (line, named) in [
        ("ctx.rest_token", "kedge does not support `ctx.rest_token`"),
        ("manager.get_rest_client().manager.get_context()", "`get_rest_client().manager`"),
        ("from cloudify.workflows import ctx", "`cloudify.workflows`"),
        ("from cloudify.utils import LocalCommandRunner", "`cloudify.utils.LocalCommandRunner`"),
        ("from cloudify_rest_client import CloudifyClient", "`cloudify_rest_client.CloudifyClient`"),
        ("import absent_module", "No module named 'absent_module': install it for"),
        ("ctx.node.properties['a'] = 1", "a node's properties can only be read"),
    ] {
        let shell = one_script("a.py", &format!("from cloudify import ctx, manager\n{line}"), "");
        shell.fails("kedge install app").says(named).says("\"a.py\", line 2").lacks("will be retried");
    }
}

#[test]
fn eval_python_overrides_the_extension() {
    let shell = one_script(
        "a.txt",
        "from cloudify import ctx\nctx.logger.info(ctx.node.id)",
        "inputs: {process: {eval_python: true}}",
    );
    shell.ok("kedge install app").says(": web\n");
    let inputs = "inputs: {word: exported, process: {eval_python: false, command_prefix: python3}}";
    one_script("a.py", "import os\nprint(os.environ['word'])", inputs)
        .ok("kedge install app")
        .says("<out> exported");
}

#[test]
fn a_missing_python_is_named_and_holds_up_no_shell_script() {
    let shell = Shell::new();
    shell.write("app/a.py", "");
    blueprint(&shell, &node("web", r#"create: "echo one\necho two", start: a.py"#));
    let ran = shell.fails("PATH=@ROOT@/bin kedge install app");
    ran.says("<out> two").says("there is no `python3` on PATH").lacks("will be retried");
}
