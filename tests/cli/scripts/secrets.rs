//! Secrets that a script is given, reads or makes.

use serde_json::json;

use super::{blueprint, node, one_script};
use crate::support::Shell;

#[track_caller]
fn assert_nowhere(shell: &Shell, secret: &str) {
    let id = shell.last_execution_id();
    shell
        .ok(&format!("kedge events list {id}; kedge executions get {id}; kedge node-instances list --json"))
        .lacks(secret);
    assert_eq!(shell.home_files_with(secret), Vec::<std::path::PathBuf>::new());
}

#[test]
fn a_secret_input_or_property_is_masked_wherever_the_script_puts_it() {
    let shell = Shell::new();
    let script = r#"echo "token $token, argument $1"; ctx logger info "$(ctx node properties settings)"
ctx instance runtime_properties login.url "db?password=$token"
ctx instance runtime_properties login.user visible
cat "$(ctx download-resource-and-render conf)" >&2; exit 1"#;
    shell.write("app/a.sh", script);
    shell.write("app/conf", "{{ ctx.node.properties.settings }}");
    let inputs = "inputs: {token: {get_secret: one}, process: {args: [{get_secret: one}]}}";
    let web = node("web", &format!("create: {{implementation: a.sh, max_retries: 0, {inputs}}}"));
    blueprint(&shell, &(web + "    properties: {settings: {get_secret: two}}\n"));
    shell.ok("kedge secrets create one -s hunter2-one && kedge secrets create two -s hunter2-two");
    shell.fails("kedge install app -v").says("<out> token **********, argument **********").lacks("hunter2");
    assert_nowhere(&shell, "hunter2");
    shell.ok("kedge node-instances list --json").says("visible");
    assert_eq!(shell.properties("web")["login"]["url"], "db?password=hunter2-one");
}

#[test]
fn python_manages_secrets_and_what_it_reads_or_makes_is_masked() {
    let script = "from cloudify import ctx
from cloudify.manager import get_rest_client
from cloudify_rest_client.exceptions import CloudifyClientError
secrets, kept = get_rest_client().secrets, ctx.instance.runtime_properties

def status(call, *arguments):
    try:
        call(*arguments)
    except CloudifyClientError as error:
        return error.status_code

print(secrets.get('old').value)
kept['made'] = 'hunter2-' + 'made'
secrets.create('new', 'hunter2-' + 'first', is_hidden_value=True)
secrets.create('new', 'hunter2-' + 'second', update_if_exists=True)
secrets.update('new', kept['made'])
kept['statuses'] = [status(secrets.create, 'old', 'x'), status(secrets.get, 'no'), status(secrets.update, 'no', 'x'),
                    status(secrets.delete, 'no'), status(secrets.create, 'a b', 'x')]
kept['listed'] = [[each.key, each.value, each['is_hidden_value']] for each in secrets.list().items]
secrets.delete('old')
raise ValueError(secrets.get('new')['value'])";
    let shell = one_script("a.py", script, "max_retries: 0");
    shell.ok("kedge secrets create old -s hunter2-old");
    shell.fails("kedge install app").says("<out> **********").says("ValueError: **********").lacks("hunter2");
    assert_nowhere(&shell, "hunter2");
    let listed = json!([["old", null, false], ["new", null, true]]);
    assert_eq!(
        shell.properties("web"),
        json!({"made": "hunter2-made", "statuses": [409, 404, 404, 404, 400], "listed": listed})
    );
    shell.ok("kedge secrets get new --show-secrets").says("hunter2-made");
    shell.fails("kedge secrets get old");
}

#[test]
fn a_part_of_a_secret_is_masked_where_it_was_joined_to_more_or_is_inside_json() {
    let shell = Shell::new();
    shell.write("app/a.sh", r#"$command; echo "$document" | cut -d '"' -f 4"#);
    let command = "{concat: ['echo ', {get_secret: one}, ' - ', {get_input: word}]}";
    let inputs = format!("inputs: {{command: {command}, document: {{get_secret: two}}}}");
    let web = node("web", &format!("create: {{implementation: a.sh, {inputs}}}"));
    blueprint(&shell, &(web + "inputs: {word: {hidden: true, default: none}}\n"));
    shell.ok(r#"kedge secrets create one -s hunter2-one && kedge secrets create two -s '{"password": "hunter2-two"}'"#);
    shell.ok("kedge install app -i word=hunter2-word").says("<out> ********** - **********").lacks("hunter2");
    assert_nowhere(&shell, "hunter2");
}
