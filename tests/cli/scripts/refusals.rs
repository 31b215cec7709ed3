//! What is refused before anything runs.

use super::{blueprint, node, one_script};
use crate::support::Shell;

#[test]
fn a_setting_that_would_not_be_honoured_is_refused_by_name() {
    for (file, more, said) in [
        ("a.sh", "inputs: {process: {cdw: /}}", "`process.cdw` is not a setting"),
        ("a.sh", "inputs: {process: {args: text}}", "`process.args` must be a list"),
        ("a.sh", "inputs: {process: {ctx_proxy_type: zmq}}", "`process.ctx_proxy_type` must be"),
        ("a.sh", "inputs: {process: [1]}", "`process` must be a map"),
        ("a.sh", "inputs: {'a=b': 1}", "the input `a=b` has a name"),
        ("a.sh", "inputs: {ssl_cert_content: x}", "`ssl_cert_content` is not supported"),
        ("a.py", "inputs: {process: {command_prefix: sudo}}", "`process.command_prefix` does not apply"),
    ] {
        one_script(file, "", more).fails("kedge blueprints validate app").says(said).says("blueprint.yaml:7");
    }
    let shell = Shell::new();
    blueprint(&shell, &node("web", "create: script.script_runner.tasks.run"));
    shell.fails("kedge blueprints validate app").says("no script is named");
}

#[test]
fn a_setting_from_a_function_is_checked_when_it_is_known() {
    let shell = one_script("a.sh", "", "inputs: {process: {get_attribute: [SELF, settings]}}");
    shell.fails("kedge install app").says(": started").says("`process.port` is not a setting");
    let shell = one_script(
        "a.sh",
        "",
        "inputs: {process: {cwd: {concat: ['@ROOT@/', {get_sys: [deployment, id]}, s]}}}",
    );
    shell
        .fails("kedge install app")
        .says(&shell.expand("`process.cwd` is @ROOT@/apps, which is not a folder"));
}

#[test]
fn a_script_that_is_meant_for_a_host_agent_is_refused() {
    let validate = |agent: &str, executor: &str| {
        let shell = Shell::new();
        shell.write("app/a.sh", "");
        let vm =
            format!("  vm: {{type: cloudify.nodes.Compute, properties: {{agent_config: {{{agent}}}}}}}\n");
        let web = node("web", &format!("create: {{implementation: a.sh, {executor}}}"));
        blueprint(
            &shell,
            &(vm + &web + "    relationships: [{type: cloudify.relationships.contained_in, target: vm}]"),
        );
        shell.run("kedge blueprints validate app")
    };
    let on_agent = "`a.sh` would run on the host agent of `vm`";
    validate("install_method: remote", "").exits(1).says(on_agent).says("blueprint.yaml:8");
    validate("install_method: none, extra: {proxy: {deployment: other}}", "").exits(1).says(on_agent);
    validate("install_method: none", "executor: host_agent")
        .exits(1)
        .says("`a.sh` has `executor: host_agent`");
    validate("install_method: remote", "executor: central_deployment_agent").lacks("`a.sh`");
    validate("install_method: none", "").exits(0);
}
