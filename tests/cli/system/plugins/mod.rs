//! Uploaded plugins under Cloudify's real dispatcher. `crate::plugins` has what needs no Python.

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::blueprints::with_engine;
use crate::support::moto::Moto;
use crate::support::{Shell, module, project, tool, wait_until};

pub const BLUEPRINT: &str = "tosca_definitions_version: cloudify_dsl_1_5
imports:
  - cloudify/types/types.yaml
  - 'plugin:sample-plugin?version= >=1.1': {cloud: {get_input: cloud}}
inputs: {cloud: {default: '@ROOT@/cloud'}}
node_templates:
  first: {type: sample.File, properties: {text: {get_secret: word}}}
  second:
    type: sample.File
    properties: {text: two}
    relationships: [{type: sample.reads, target: first}]
";

/// pip takes only the wheels that `make` has put in this folder.
pub fn offline(shell: &Shell, wheels: &str, variables: &str) {
    let pip = format!("PIP_NO_INDEX=1 PIP_FIND_LINKS='{}'", tool(wheels).display());
    let python = tool("cloudify/bin/python").canonicalize().unwrap();
    shell.write_script("bin/python3.11", &format!("exec '{}' \"$@\"", python.display()));
    shell.remove("bin/kedge");
    shell.write_script(
        "bin/kedge",
        &format!("{pip} {variables} exec '{}' \"$@\"", env!("CARGO_BIN_EXE_kedge")),
    );
}

fn kill(mut job: Child) {
    job.kill().unwrap();
    job.wait().unwrap();
}

#[test]
fn a_plugin_runs_and_no_kill_makes_a_resource_twice() {
    let shell = Shell::new();
    offline(&shell, "wheels", "");
    shell.write("app/blueprint.yaml", BLUEPRINT);
    shell.write("app/files/note.txt", "noted");
    let sample = project("tests/cli/system/plugins/sample");
    shell.ok(&format!(
        "kedge plugins upload '{}' && kedge secrets create word -s open-sesame",
        sample.display()
    ));
    let start_and_hold = |line: &str| {
        shell.ok("touch hold && rm -f pid");
        let job = shell.spawn(line);
        wait_until("the create waits", || shell.exists("pid") && !shell.read("pid").is_empty());
        job
    };

    // If the plugin dies too, nobody knows what it has made.
    kill(start_and_hold("kedge install app"));
    kill_process(Pid::from_raw(shell.read("pid").parse().unwrap()).unwrap(), Signal::KILL).unwrap();
    let resume = format!("kedge executions resume {}", shell.last_execution_id());
    shell.fails(&resume).says("a resource may be untracked").says("sample.create");
    assert_eq!(shell.cloud().len(), 1);
    shell.ok("rm cloud/*");

    // If only kedge dies, the plugin ends its work, and the next kedge stores that.
    kill(start_and_hold(&format!("{resume} --force")));
    shell.remove("hold");
    shell.ok(&resume).says("Wrote two").says("not yet").lacks("open-sesame");
    assert_eq!(shell.cloud().len(), 2);
    let (first, second) = (shell.properties("first"), shell.properties("second"));
    assert!(first["copy"] == "text=open-sesame" && first.get("untracked_resources").is_none());
    shell.ok("kedge node-instances list -d app --json").lacks("open-sesame");
    assert_eq!(
        json!([first["read_by"], second["resource"], second["folder"], second["targets"]]),
        json!(["second", "noted", ["note.txt"], [["sample.reads", "first"]]])
    );
    assert_eq!([&first["reads"], &second["reads"]], [2, 1]);
    shell.ok("kedge secrets get made --show-secrets").says("open-sesame-made");
    assert!(shell.home_files_with("open-sesame").is_empty());

    let operation =
        "kedge executions start execute_operation -d app -p 'node_ids=[second]' -p operation=tries";
    shell
        .fails(&format!("{operation}.ask"))
        .says("refused")
        .says("execute_workflow` is a part of Cloudify's manager")
        .says("does not answer a plugin's call `GET /api/v3.1/tokens");
    assert_eq!(shell.properties("second")["asked"], true);
    shell.fails(&format!("{operation}.sleep")).says("timed out after 1 s");
    shell.fails("kedge executions start own -d app").says("kedge cannot run `sample.sample.workflow`");

    shell.write("app/blueprint.yaml", &BLUEPRINT.replace("text: two", "text: three"));
    shell.ok("kedge apply app -b next").says("Updating to next");
    assert!(second["temporary"].as_str().unwrap().starts_with(&shell.path("home")));
    shell.ok(&format!("kedge drift check app && rm {}", second["path"]));
    shell.run("kedge drift check app").exits(2).says("the file is gone");
    shell.fails("touch stuck && kedge executions start uninstall -d app").says("it is stuck");
    shell.fails("kedge executions start install -d app").says("has been created and not deleted");
    shell.ok("rm stuck && kedge uninstall app");
    assert!(shell.cloud().is_empty());

    // A create that fails with its resource made is not tried again.
    shell
        .fails("touch fails && kedge install app")
        .says("it cannot be tagged")
        .says("a resource may be untracked");
    assert_eq!(shell.cloud().len(), 1);
    shell.fails("touch unanswered && kedge install app -d other").says("has not answered").lacks("retried");
    shell.fails("kedge executions start install -d other").says("a resource may be untracked");
    assert_eq!(shell.cloud().len(), 2);
}

#[test]
#[ignore = "installs the AWS plugin, which takes a minute; `make test-all` runs it"]
fn the_real_aws_plugin_is_installed_killed_resumed_and_uninstalled() {
    let shell = Shell::new();
    let moto = Moto::start(&shell);
    offline(&shell, "aws-wheels", &format!("AWS_ENDPOINT_URL={}", moto.url));
    shell.write("app/range/main.tf", "output \"cidr\" { value = \"10.7.0.0/16\" }");
    shell.write("app/web/main.tf", "variable \"vpc\" {}\nresource \"terraform_data\" \"it\" { input = var.vpc }\noutput \"vpc\" { value = var.vpc }");
    let nodes = module("range", "source: {location: range}")
        + &module(
            "web",
            "source: {location: web}, variables: {vpc: {get_attribute: [vpc, aws_resource_id]}}",
        )
        + "  vpc:\n    type: cloudify.nodes.aws.ec2.Vpc\n    properties: {resource_config: {CidrBlock: {get_attribute: [range, outputs, cidr, value]}}}\n";
    let blueprint = with_engine("{resource_config: {use_existing_resource: true}}", &nodes);
    shell.write(
        "app/blueprint.yaml",
        &blueprint.replace("'plugin:", "'plugin:cloudify-aws-plugin', 'plugin:"),
    );
    let (wheels, types) = (tool("aws-wheels"), project("tests/cli/system/plugins/aws.yaml"));
    shell.ok(&format!(
        "kedge plugins upload '{}'/cloudify_aws_plugin-3.1.7*.whl -y '{}'",
        wheels.display(),
        types.display()
    ));
    let vpcs = || {
        moto.call(
            &shell,
            "ec2",
            "describe_vpcs(Filters=[{'Name': 'cidr', 'Values': ['10.7.0.0/16']}])['Vpcs']",
        )
    };

    let job = shell.spawn("kedge -v install app");
    wait_until("the plugin is installed", || {
        shell.exists("job.log") && shell.read("job.log").contains("Installing the plugin")
    });
    wait_until("the VPC is being made", || shell.read("job.log").contains("method create_vpc"));
    kill(job);
    shell.ok(&format!("kedge executions resume {}", shell.last_execution_id()));
    let [vpc] = vpcs().as_array().unwrap().clone().try_into().unwrap();
    assert_eq!(shell.output("web", "vpc"), vpc["VpcId"]);

    shell.ok("kedge drift check app");
    moto.call(
        &shell,
        "ec2",
        &format!("create_tags(Resources=[{}], Tags=[{{'Key': 'by', 'Value': 'hand'}}])", vpc["VpcId"]),
    );
    shell.run("kedge drift check app").exits(2).says("vpc");
    shell.ok("kedge uninstall app");
    assert_eq!(vpcs(), json!([]));
}
