//! Pieces of blueprints and modules that many tests use.

/// Keeps `cloud/NAME` filled with `content`.
pub const FILE_MODULE: &str = r#"
variable "name" { default = "web" }
variable "content" { default = "one" }
resource "local_file" "conf" {
  filename = "@ROOT@/cloud/${var.name}"
  content  = var.content
}
output "content" { value = local_file.conf.content }
"#;

/// Needs no provider, and so is quick. Its output is `text`.
pub fn says(text: &str) -> String {
    format!("output \"says\" {{ value = \"{text}\" }}\n")
}

pub fn with_engine(properties: &str, rest: &str) -> String {
    format!(
        "tosca_definitions_version: cloudify_dsl_1_5
imports: [cloudify/types/types.yaml, 'plugin:cloudify-terraform-plugin']
node_templates:
  engine:
    type: cloudify.nodes.terraform
    properties: {properties}
{rest}"
    )
}

/// A node template, whose `resource_config` is `config` in flow style. More relationships may follow it.
pub fn module(name: &str, config: &str) -> String {
    format!(
        "  {name}:
    type: cloudify.nodes.terraform.Module
    properties:
      resource_config: {{{config}}}
    relationships:
      - {{type: cloudify.relationships.terraform.run_on_host, target: engine}}
"
    )
}

pub fn depends_on(target: &str) -> String {
    format!("      - {{type: cloudify.relationships.depends_on, target: {target}}}\n")
}

/// `network`, and `web`, whose content is the network's. Both are a `FILE_MODULE` in the folder `file`.
pub fn web_reading_network() -> String {
    let content = "content: {get_attribute: [network, outputs, content, value]}";
    module("web", &format!("source: {{location: file}}, variables: {{{content}}}"))
        + &module("network", "source: {location: file}, variables: {name: network}")
}

/// `first` is made at once, and counts how often in `cloud/first`. `slow` then waits for `@ROOT@/go`.
pub const WAITS: &str = r#"
resource "terraform_data" "first" {
  provisioner "local-exec" { command = "echo made >> @ROOT@/cloud/first" }
}
resource "terraform_data" "slow" {
  depends_on = [terraform_data.first]
  provisioner "local-exec" {
    command = "touch @ROOT@/waiting; for i in $(seq 1200); do [ -e @ROOT@/go ] && exit; sleep 0.1; done; false"
  }
}
"#;

/// Keeps `n` files in `cloud/`.
pub const FILES: &str = r#"
variable "n" { default = 1 }
resource "local_file" "f" {
  count    = var.n
  filename = "@ROOT@/cloud/${count.index}"
  content  = count.index
}
"#;
