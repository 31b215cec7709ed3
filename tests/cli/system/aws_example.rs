//! The example in `blueprints/aws`, against moto.

use serde_json::{Value as Json, json};

use crate::support::moto::Moto;
use crate::support::{Shell, project};

#[test]
fn the_aws_blueprint_installs_heals_in_place_and_leaves_nothing() {
    let shell = Shell::new();
    let moto = Moto::start(&shell);
    let kedge = |words: &str| shell.ok(&format!("AWS_ENDPOINT_URL={} kedge {words}", moto.url));
    let ec2 = |call: &str| moto.call(&shell, "ec2", call);
    let server = || ec2("describe_instances()")["Reservations"].take();
    kedge("secrets create aws_access_key_id -s the-key-id");
    kedge("secrets create aws_secret_access_key -s the-secret-key");
    kedge(&format!("install '{}' -i ssh_cidr=203.0.113.7/32", project("blueprints/aws").display()));

    let capabilities = shell.json("kedge deployments capabilities aws --show-secrets");
    let capability = |name: &str| capabilities[name]["value"].as_str().unwrap().to_owned();
    let prefix = capability("name_prefix");
    assert_eq!(prefix.len(), 6);
    shell.write("key.pem", &capability("private_key"));
    let public = shell.ok("chmod 600 key.pem && ssh-keygen -y -f key.pem").stdout;
    let pair = ec2("describe_key_pairs(IncludePublicKey=True)")["KeyPairs"][0].take();
    assert_eq!([&pair["KeyName"], &pair["PublicKey"]], [&format!("{prefix}-login"), public.trim_end()]);
    let before = server()[0]["Instances"][0].take();
    assert_eq!(
        [&before["KeyName"], &before["PublicIpAddress"]],
        [&pair["KeyName"], &json!(capability("endpoint"))]
    );
    let names = ["gateway", "public", "server", "vpc"].map(|name| format!("{prefix}-{name}"));
    assert_eq!(names_in(&ec2("describe_tags()")), names);

    let (id, group) = (&before["InstanceId"], &before["SecurityGroups"][0]["GroupId"]);
    ec2(&format!("create_tags(Resources=[{id}], Tags=[{{'Key': 'Name', 'Value': 'renamed'}}])"));
    ec2(&format!(
        "authorize_security_group_ingress(GroupId={group}, IpProtocol='tcp', FromPort=23, ToPort=23, CidrIp='0.0.0.0/0')"
    ));
    kedge("executions start heal -d aws");
    assert_eq!(names_in(&ec2("describe_tags()")), names);
    let rules =
        ec2(&format!("describe_security_groups(GroupIds=[{group}])"))["SecurityGroups"][0]["IpPermissions"]
            .take();
    assert_eq!(each(&rules, "/FromPort"), [22]);
    let after = server();
    assert_eq!(each(&after, "/Instances/0/InstanceId"), [id.as_str().unwrap()]);
    assert_eq!(each(&after, "/Instances/0/State/Name"), ["running"]);

    kedge("uninstall aws");
    assert_eq!(each(&server(), "/Instances/0/State/Name"), ["terminated"]);
    assert_eq!(ec2("describe_key_pairs()")["KeyPairs"], json!([]));
    assert_eq!(each(&ec2("describe_vpcs()")["Vpcs"], "/IsDefault"), [true]);
    assert_eq!(
        each(&shell.json("kedge secrets list"), "/key"),
        ["aws_access_key_id", "aws_secret_access_key"]
    );
}

fn each(list: &Json, pointer: &str) -> Vec<Json> {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).unwrap().clone()).collect()
}

/// The values of the `Name` tags, sorted.
fn names_in(answer: &Json) -> Vec<&str> {
    let tags = answer["Tags"].as_array().unwrap().iter().filter(|tag| tag["Key"] == "Name");
    let mut names: Vec<&str> = tags.filter_map(|tag| tag["Value"].as_str()).collect();
    names.sort_unstable();
    names
}
