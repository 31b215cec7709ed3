//! The examples under `blueprints/`.

use crate::support::{Shell, project};

#[test]
fn the_demo_installs_finds_a_drift_repairs_it_and_uninstalls() {
    let ran = Shell::new().ok(&format!("KEDGE=kedge '{}'", project("scripts/demo").display()));
    ran.says("5 done").says("drifted: `local_file.config`").says("Every resource is gone.");
}

#[test]
fn the_demo_blueprint_runs_on_opentofu() {
    let shell = Shell::with_engine("tofu");
    shell.ok(&format!("kedge install '{}' -i folder=@ROOT@/cloud", project("blueprints/demo").display()));
    assert_eq!(shell.cloud(), ["app.conf", "app.password", "cache.conf", "database.conf", "network.conf"]);
    shell.ok("kedge uninstall demo");
    assert_eq!(shell.cloud(), [""; 0]);
}
