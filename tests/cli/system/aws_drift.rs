//! Drift of the real AWS provider, against moto.

use serde_json::json;

use crate::drift::{attributes, changes, check};
use crate::support::Shell;
use crate::support::moto::{Moto, PROVIDER};

on_both_engines!(a_tag_changed_through_the_api_is_found_and_repaired);

/// An untouched bucket reads its `tags` back as `{}` where null was written.
const NETWORK: &str = r#"
resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
  tags       = { Name = "main", Cost = "1", Scanned = "never" }
  lifecycle { ignore_changes = [tags["Scanned"]] }
}
resource "aws_s3_bucket" "logs" { bucket = "logs" }
output "id" { value = aws_vpc.main.id }
"#;

fn a_tag_changed_through_the_api_is_found_and_repaired(shell: Shell) {
    let moto = Moto::start(&shell);
    shell.one_module(
        &(PROVIDER.to_owned() + NETWORK),
        &format!("ignore_drift: [aws_vpc.main.tags.Cost], {}", moto.setting()),
    );
    shell.ok("kedge install app");
    let id = shell.output("web", "id");
    let tag = |key: &str, value: &str| {
        moto.call(
            &shell,
            "ec2",
            &format!("create_tags(Resources=[{id}], Tags=[{{'Key': '{key}', 'Value': '{value}'}}])"),
        )
    };
    tag("Scanned", "today");
    shell.engine_calls();
    check(&shell, "", 0);
    assert_eq!(shell.engine_calls(), ["plan"]);

    tag("Cost", "2");
    tag("Name", "renamed");
    shell.workflow("refresh_terraform_resources");
    let report = check(&shell, "", 2);
    assert_eq!(changes(&report), ["web outside aws_vpc.main update"]);
    assert_eq!(
        attributes(&report, 0),
        &json!([{"path": "tags.Name", "expected": "main", "actual": "renamed"}])
    );

    check(&shell, "--remediate", 0);
    let tags = moto.call(&shell, "ec2", &format!("describe_vpcs(VpcIds=[{id}])"))["Vpcs"][0]["Tags"].take();
    let has =
        |key: &str, value: &str| tags.as_array().unwrap().contains(&json!({"Key": key, "Value": value}));
    assert!(has("Name", "main") && has("Scanned", "today"), "{tags}");
}
