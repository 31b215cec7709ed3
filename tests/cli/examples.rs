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

#[test]
fn the_staged_blueprint_reaches_production_only_with_a_second_approval() {
    let shell = Shell::new();
    let versions = || ["canary", "production"].map(|stage| shell.read(&format!("cloud/{stage}.release")));
    let go_on = |code| {
        let id = shell.json("kedge plans list --descending")[0]["id"].take();
        shell.run(&format!("kedge plans approve {id} && kedge plans apply {id}")).exits(code);
    };
    let blueprint = project("blueprints/staged");
    shell
        .run(&format!("kedge install '{}' -i folder=@ROOT@/cloud --require-approval", blueprint.display()))
        .exits(3);
    [3, 0].into_iter().for_each(go_on);
    shell.run("kedge deployments update staged -i version=2.0").exits(3);
    go_on(3);
    assert_eq!(versions(), ["2.0", "1.0"]);

    shell.run("kedge rollback staged").exits(3);
    go_on(0);
    assert_eq!(versions(), ["1.0", "1.0"]);
    shell.run("kedge deployments update staged -i version=2.1").exits(3);
    [3, 0].into_iter().for_each(go_on);
    assert_eq!(versions(), ["2.1", "2.1"]);
    shell.fails("kedge uninstall staged").says("protected: `local_file.data`");
}

#[test]
fn the_blue_green_blueprint_switches_and_switches_back() {
    let shell = Shell::with_engine("tofu");
    shell.ok(&format!(
        "kedge install '{}' -i folder=@ROOT@/cloud",
        project("blueprints/blue-green").display()
    ));
    for (command, route) in [
        ("deployments update blue-green -i green=2.0", "blue-1.0.internal"),
        ("deployments update blue-green -i live=green", "green-2.0.internal"),
        ("rollback blue-green", "blue-1.0.internal"),
    ] {
        shell.ok(&format!("kedge {command}"));
        assert_eq!([shell.read("cloud/route"), shell.read("cloud/green.release")], [route, "2.0"]);
    }
}
