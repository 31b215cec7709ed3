//! What a shell script is given, and its `ctx` command.

use serde_json::json;

use super::{blueprint, node, one_script};
use crate::support::Shell;

#[test]
fn inputs_and_process_settings_reach_the_script() {
    let script = r#"printf '%s\n' "$text" "$number" "$flag" "$nothing" "$map" "$beaten" "$#:$1:$2" "$PWD" \
        "${process-}${script_path-}${KEDGE_SECRET_KEY-}" "$BY_PREFIX" > seen"#;
    let inputs = r#"inputs: {text: "007 $HOME 'q'", number: 1.0e+20, flag: true, nothing: null, map: {é: [1, no]}, beaten: input,
        process: {env: {beaten: env}, args: ["'one word'", 2], cwd: '@ROOT@/cloud', command_prefix: env BY_PREFIX=yes sh}}"#;
    let shell = one_script("create.sh", script, inputs);
    shell.ok("KEDGE_SECRET_KEY=key kedge install app");
    let expected = "007 $HOME 'q'\n1e+20\ntrue\nNone\n{\"\\u00e9\": [1, false]}\nenv\n2:one word:2\n@ROOT@/cloud\n\nyes\n";
    assert_eq!(shell.read("cloud/seen"), shell.expand(expected));
}

#[test]
fn ctx_reads_and_writes_as_in_cloudify() {
    let script = r#"set -e
keep() { ctx instance runtime-properties "$@"; }
keep text 8080
keep dash --flag
keep made.on.the.way '@[1, "it'"'"'s", {"none": null}]'
keep 'made.on.the.way[0]' @0
keep gone x
{
  keep made.on; echo
  ctx -j instance runtime_properties made.on; echo
  echo "[$(keep 'made.on.the.way[0]')] $(keep pop gone) $(keep get gone default)"
  ctx node properties 'settings.hosts[1]'; echo
  echo $(ctx node id) $(ctx deployment id) $(ctx blueprint id) $(ctx workflow_id) $(ctx operation name) $(ctx operation retry_number -j)
  for words in 'node properties settings.prot' 'node properties settings 1' rest_token 'source node id' 'returns @oops'; do
    ctx $words 2>&1 || echo "exit $?"
  done
} > @ROOT@/seen"#;
    let shell = one_script("create.sh", script, "");
    shell.ok("kedge install app");
    let made = json!({"on": {"the": {"way": [0, "it's", {"none": null}]}}});
    assert_eq!(shell.properties("web"), json!({"text": "8080", "dash": "--flag", "made": made}));
    let seen = shell.ok("cat seen");
    seen.says(
        r#"{'the': {'way': [0, "it's", {'none': None}]}}
{"the": {"way": [0, "it's", {"none": null}]}}
[] x default
b
web app app install cloudify.interfaces.lifecycle.create 0
ctx: there is nothing at `settings.prot`
help: did you mean `port`?
exit 1
"#,
    );
    seen.says("properties can only be read").says("does not support `rest_token`");
    seen.says("only a relationship's operation has a `source`").says("the rest is not JSON");
}

#[test]
fn resources_are_copied_and_rendered() {
    let script = r#"set -e
cd @ROOT@/cloud
ctx instance runtime_properties kept "$(ctx download-resource files/page.html)"
ctx download-resource linked/page.html copy
ctx download-resource-and-render files/page.html page '@{"template_variables": {"more": {"k": [true]}}}'
! ctx download-resource ../pid
! ctx download-resource-and-render broken.j2"#;
    let shell = one_script("create.sh", script, "");
    let page = "<{{ ctx.node.properties.settings.port }}> {% for k, v in more.items() %}{{ k.upper() }}={{ v }}{% endfor %}\n";
    shell.write("app/files/page.html", page);
    shell.write("app/broken.j2", "\n{% if %}");
    shell.write("pid", "");
    shell.ok("ln -s files app/linked && kedge install app").says("has no file `../pid`").says("broken.j2:2");
    assert_eq!((shell.read("cloud/copy"), shell.read("cloud/page")), (page.into(), "<8080> K=[True]".into()));
    assert_eq!(shell.read(shell.properties("web")["kept"].as_str().unwrap()), page);
}

#[test]
fn output_and_log_lines_become_events() {
    let script = "echo one; ctx logger error two; ctx logger debug quiet; echo three >&2; printf four";
    let shell = one_script("create.sh", script, "");
    shell.ok("kedge install app").says("web: error: two").lacks("quiet");
    let logs = shell.last_events().into_iter().filter(|event| event["type"] == "cloudify_log");
    let mut logs: Vec<_> = logs.map(|event| json!([event["level"], event["message"]["text"]])).collect();
    logs[3..].sort_by_key(ToString::to_string);
    let expected = [
        ["info", "<out> one"],
        ["error", "two"],
        ["debug", "quiet"],
        ["info", "<err> three"],
        ["info", "<out> four"],
    ];
    assert_eq!(json!(logs), json!(expected));

    let run = |process: &str| {
        let more = format!("max_retries: 0, inputs: {{process: {{{process}}}}}");
        one_script("create.sh", "echo to-out; echo to-err >&2; ctx node id; exit 1", &more)
            .fails("kedge install app")
    };
    run("log_stdout: false").says("<err> to-err").lacks("to-out");
    run("log_stderr: false").says("<out> to-out").lacks("to-err");
    run("stderr_to_stdout: true").says("<out> to-err");
    run("ctx_proxy_type: none").says("CTX_SOCKET_URL is not set");
}

#[test]
fn endless_output_is_cut_but_its_end_is_shown() {
    let shell = one_script("create.sh", "seq 500000; exit 1", "max_retries: 0");
    shell
        .fails("kedge install app")
        .says("only its last lines follow")
        .says("<out> 500000")
        .lacks("<out> 250000");
}

#[test]
fn a_home_with_a_long_and_odd_path_works_and_leaves_no_socket() {
    let shell = Shell::new();
    shell.write(
        "app/create.sh",
        "ctx instance runtime_properties url \"$CTX_SOCKET_URL\"; echo kept > relative",
    );
    shell.write("app/start.py", "from cloudify import ctx\nctx.logger.info(open('relative').read())");
    blueprint(&shell, &node("web", "create: create.sh, start: start.py"));
    let home = format!("export KEDGE_HOME=\"@ROOT@/it's #{}\" TMPDIR=@ROOT@/cloud;", "long ".repeat(30));
    shell.ok(&format!("{home} kedge install app")).says(": kept");
    shell.ok(&format!("{home} kedge node-instances list --json")).says(&shell.expand("unix://@ROOT@/cloud/"));
    assert!(shell.cloud().is_empty());
}
