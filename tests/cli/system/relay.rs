//! The relay with a large provider, and with one of protocol 6.

use serde_json::json;

use crate::support::Shell;
use crate::support::moto::Moto;
use crate::support::state_server::StateServer;

on_both_engines!(two_aliases_keep_their_own_credentials, a_provider_of_protocol_6_is_relayed);

/// Returns what the relay has noted of the only provider that it has met.
fn facts(shell: &Shell) -> serde_json::Value {
    serde_json::from_str(&shell.ok("cat home/tools/schemas/*/*/facts.json").stdout).unwrap()
}

/// moto tells accounts apart by the role that their credentials come from.
fn two_aliases_keep_their_own_credentials(shell: Shell) {
    let moto = Moto::start(&shell);
    let accounts = ["111111111111", "222222222222"];
    let of_account = |account: &str| {
        let role = format!("assume_role(RoleArn='arn:aws:iam::{account}:role/a', RoleSessionName='test')");
        let login = moto.call(&shell, "sts", &role)["Credentials"].take();
        format!(
            "provider \"aws\" {{\n alias = \"a{account}\"\n region = \"us-east-1\"\n access_key = {}\n secret_key = {}\n token = {}\n}}\n\
             resource \"aws_iam_user\" \"a{account}\" {{\n provider = aws.a{account}\n name = \"same\"\n}}\n\
             output \"a{account}\" {{ value = aws_iam_user.a{account}.arn }}\n",
            login["AccessKeyId"], login["SecretAccessKey"], login["SessionToken"]
        )
    };
    shell.one_module(&accounts.map(of_account).concat(), &moto.setting());
    shell.ok("kedge install app && kedge drift check app");
    for account in accounts {
        assert_eq!(shell.output("web", &format!("a{account}")), format!("arn:aws:iam::{account}:user/same"));
    }
    assert_eq!(facts(&shell), json!({"protocol": 5, "has_identities": true, "may_be_cached": true}));
}

fn a_provider_of_protocol_6_is_relayed(shell: Shell) {
    let server = StateServer::start();
    let main = format!(
        r#"provider "restapi" {{ uri = "{}" }}
        resource "restapi_object" "it" {{
          path      = "/thing"
          read_path = "/thing"
          data      = jsonencode({{ id = "1" }})
        }}"#,
        server.url("")
    );
    shell.one_module(&main, "");
    shell.ok("kedge install app && kedge drift check app");
    assert_eq!(server.state("/thing"), json!({"id": "1"}));
    assert_eq!([&facts(&shell)["protocol"], &facts(&shell)["may_be_cached"]], [&json!(6), &json!(true)]);
}
