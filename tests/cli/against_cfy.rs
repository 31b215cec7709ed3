//! Real `cfy`, in local mode, and kedge run the blueprint in `tests/cfy`, and must do the same.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use crate::support::{Shell, project, tool};

struct Both {
    cfy: Shell,
    kedge: Shell,
}

impl Both {
    fn created() -> Self {
        let [cfy, kedge] = [(); 2].map(|()| {
            let shell = Shell::new();
            shell.ok(&format!("cp -R '{}' app && mkdir broken", project("tests/cfy").display()));
            shell
        });
        // Its package has no type definitions, so it gets kedge's.
        let types = std::fs::read_to_string(project("plugins/cloudify/plugin.yaml")).unwrap();
        cfy.write("app/cloudify/types/types.yaml", &types);
        cfy.ok(&as_cfy("init app/blueprint.yaml -b app -i folder=@ROOT@"));
        kedge.ok("kedge blueprints upload app && kedge deployments create -b app -i folder=@ROOT@");
        Self { cfy, kedge }
    }

    /// Runs a workflow while the calls in `broken` fail. `@NODE@` in its parameters stands for that node's instance.
    #[track_caller]
    fn agree_on(&self, workflow: &str, parameters: Json, broken: &[&str]) {
        let run = |shell: &Shell, start: &str, list: &str| {
            let mut parameters = parameters.to_string();
            if parameters.contains('@') {
                for (node, instance) in instances(shell, list) {
                    parameters = parameters.replace(&format!("@{node}@"), instance["id"].as_str().unwrap());
                }
            }
            shell.write("calls", "");
            broken.iter().for_each(|call| shell.write(&format!("broken/{call}"), ""));
            let ran = shell.run(&format!("{start} {workflow} -p '{parameters}'"));
            broken.iter().for_each(|call| shell.remove(&format!("broken/{call}")));
            let mut calls: Vec<String> = shell.read("calls").lines().map(str::to_owned).collect();
            assert!(!calls.is_empty(), "{}", ran.all());
            // Status checks have no order.
            let checks = calls.iter().take_while(|call| call.contains("check_status")).count();
            calls[..checks].sort();
            let kept = |(node, instance): (String, Json)| {
                (
                    node,
                    json!([
                        instance["state"].as_str().unwrap_or("uninitialized"),
                        instance["runtime_properties"]
                    ]),
                )
            };
            (ran.code, calls, instances(shell, list).into_iter().map(kept).collect::<BTreeMap<_, _>>())
        };
        let expected = run(&self.cfy, &as_cfy("executions start -b app"), &as_cfy("node-instances -b app"));
        let found =
            run(&self.kedge, "kedge executions start -d app", "kedge node-instances list -d app --json");
        assert_eq!((found.0, found.1), (expected.0, expected.1), "{workflow} {parameters}");
        for (node, expected) in expected.2 {
            assert_eq!(found.2[&node], expected, "{node} after {workflow} {parameters}");
        }
    }
}

fn as_cfy(arguments: &str) -> String {
    format!("PATH='{}':$PATH NO_PROXY=127.0.0.1,localhost cfy {arguments}", tool("cloudify/bin").display())
}

fn instances(shell: &Shell, list: &str) -> BTreeMap<String, Json> {
    let instances: Vec<Json> = serde_json::from_str(&shell.ok(list).stdout).unwrap();
    instances
        .into_iter()
        .map(|instance| (instance["node_id"].as_str().unwrap().to_owned(), instance))
        .collect()
}

#[test]
fn scripts_and_workflows_do_what_they_do_in_cfy() {
    let both = Both::created();
    let noting = ["noting"];
    both.agree_on("install", json!({}), &["web.lifecycle.configure"]);
    both.agree_on("rollback", json!({}), &[]);
    both.agree_on("install", json!({}), &["web.lifecycle.start"]);
    both.agree_on("rollback", json!({}), &[]);
    both.agree_on("install", json!({}), &[]);

    both.agree_on("stop", json!({"operation_parms": {"more": "stopping"}}), &[]);
    both.agree_on("start", json!({"node_ids": ["database", "web"]}), &[]);
    both.agree_on("restart", json!({"type_names": noting, "start_parms": {"more": 2}}), &[]);
    both.agree_on("heal", json!({}), &["cache.validation.check_status"]);
    both.agree_on("heal", json!({}), &["cache.validation.check_status", "cache.lifecycle.heal"]);
    let named = json!({"node_instance_id": "@database@"});
    both.agree_on("heal", named, &["database.validation.check_status", "database.lifecycle.stop"]);
    both.agree_on("reinstall", json!({"node_ids": ["cache"]}), &[]);

    both.agree_on("uninstall", json!({"node_ids": ["database"]}), &[]);
    both.agree_on("install", json!({"node_ids": ["database"]}), &[]);
    both.agree_on(
        "uninstall",
        json!({"ignore_failure": true}),
        &["web.lifecycle.prestop", "cache.lifecycle.delete"],
    );
}
