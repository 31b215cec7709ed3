//! Plans across five Modules of the real AWS provider, against moto.

use serde_json::{Value as Json, json};

use crate::support::moto::{Moto, PROVIDER};
use crate::support::{Shell, module};

on_both_engines!(a_stack_previews_its_first_install_a_harmless_change_and_a_new_cidr);

/// Each has its name, its variables, and its source. A network interface stands in for the database, which moto is slow to make.
const MODULES: [(&str, &str, &str); 5] = [
    (
        "network",
        "cidr: {get_input: cidr}, routes: {get_input: routes}",
        r#"variable "cidr" {}
        variable "routes" {}
        data "aws_availability_zones" "all" {}
        resource "aws_vpc" "main" { cidr_block = var.cidr }
        resource "aws_subnet" "private" {
          count             = 2
          vpc_id            = aws_vpc.main.id
          cidr_block        = cidrsubnet(var.cidr, 8, count.index)
          availability_zone = data.aws_availability_zones.all.names[count.index]
        }
        resource "aws_route_table" "extra" {
          count  = var.routes
          vpc_id = aws_vpc.main.id
        }
        output "vpc_id" { value = aws_vpc.main.id }
        output "cidr" { value = aws_vpc.main.cidr_block }
        output "subnet_ids" { value = aws_subnet.private[*].id }"#,
    ),
    (
        "security",
        "vpc_id: {get_attribute: [network, outputs, vpc_id, value]}, cidr: {get_attribute: [network, outputs, cidr, value]}",
        r#"variable "vpc_id" { type = string }
        variable "cidr" {}
        resource "aws_security_group" "db" {
          name   = "db"
          vpc_id = var.vpc_id
          ingress {
            from_port   = 5432
            to_port     = 5432
            protocol    = "tcp"
            cidr_blocks = [var.cidr]
          }
        }
        output "group_id" { value = aws_security_group.db.id }"#,
    ),
    (
        "database",
        "subnet_ids: {get_attribute: [network, outputs, subnet_ids, value]}, group_id: {get_attribute: [security, outputs, group_id, value]}",
        r#"variable "subnet_ids" { type = list(string) }
        variable "group_id" {}
        resource "aws_network_interface" "db" {
          count           = length(var.subnet_ids)
          subnet_id       = var.subnet_ids[count.index]
          security_groups = [var.group_id]
        }
        output "address" { value = aws_network_interface.db[0].private_ip }"#,
    ),
    (
        "identity",
        "",
        r#"resource "aws_iam_user" "web" { name = "web" }
        output "name" { value = aws_iam_user.web.name }"#,
    ),
    (
        "web",
        "user: {get_attribute: [identity, outputs, name, value]}, database: {get_attribute: [database, outputs, address, value]}",
        r#"variable "user" {}
        variable "database" {}
        data "aws_region" "own" {}
        resource "aws_iam_user" "runner" {
          name = "${var.user}-runner"
          tags = { Database = var.database, Region = data.aws_region.own.id }
        }"#,
    ),
];

/// For each Module: its status, and what its plan or its complete preview adds, changes and destroys.
fn summary(plan: &Json) -> Json {
    let nodes = plan["nodes"].as_array().unwrap().iter().filter(|node| node["node_id"] != "engine");
    let entry = |node: &Json| {
        let counts = if node["preview"]["complete"] == true { &node["preview"] } else { node };
        let counts = format!(
            "{} {} {} {}",
            node["status"].as_str().unwrap(),
            counts["add"],
            counts["change"],
            counts["destroy"]
        );
        (node["node_id"].as_str().unwrap().to_owned(), counts)
    };
    nodes.map(entry).collect()
}

fn a_stack_previews_its_first_install_a_harmless_change_and_a_new_cidr(shell: Shell) {
    let moto = Moto::start(&shell);
    let nodes = MODULES.map(|(name, variables, source)| {
        shell.write(&format!("app/{name}/main.tf"), &(PROVIDER.to_owned() + source));
        module(name, &format!("source: {{location: {name}}}, variables: {{{variables}}}, {}", moto.setting()))
    });
    shell.blueprint(&(nodes.concat() + "inputs: {cidr: {default: 10.0.0.0/16}, routes: {default: 0}}"));
    // Under approval, an action that was not shown would stop the apply.
    let apply =
        |plan: &Json| shell.ok(&format!("kedge plans approve {0} && kedge plans apply {0}", plan["id"]));
    let interfaces = || moto.call(&shell, "ec2", "describe_network_interfaces()")["NetworkInterfaces"].take();

    let plan = shell.json("kedge apply app --preview --require-approval");
    let expected = json!({"network": "changes 3 0 0", "security": "deferred 1 0 0", "database": "deferred 2 0 0",
        "identity": "changes 1 0 0", "web": "deferred 1 0 0"});
    assert_eq!((summary(&plan), interfaces()), (expected, json!([])));
    shell
        .ok(&format!("kedge plans show {}", plan["id"]))
        .says("subnet_id: (known after apply)")
        .says("tags: (known after apply)")
        .says("name: \"web-runner\"");
    apply(&plan);

    let same = "no_changes 0 0 0";
    let expected = json!({"network": "changes 1 0 0", "security": same, "database": same, "identity": same, "web": same});
    assert_eq!(summary(&shell.json("kedge plan app -i routes=1")), expected);

    let plan = shell.json("kedge plan app -i cidr=10.9.0.0/16");
    let expected = json!({"network": "changes 3 0 3", "security": "deferred 1 0 1", "database": "deferred 2 0 2",
        "identity": same, "web": "deferred 0 1 0"});
    assert_eq!(summary(&plan), expected);
    shell.ok(&format!("kedge plans show {}", plan["id"])).says(
        "`database`: `aws_network_interface.db[0]` may be replaced (preview), forced by `subnet_id`, because the output `subnet_ids` of `network` changes",
    );
    apply(&plan).says("security: Plan: 1 to add, 0 to change, 1 to destroy.");
    let addresses: Vec<Json> =
        interfaces().as_array().unwrap().iter().map(|own| own["PrivateIpAddress"].clone()).collect();
    assert!(
        addresses.len() == 2 && addresses.iter().all(|own| own.as_str().unwrap().starts_with("10.9.")),
        "{addresses:?}"
    );
}
