//! `kedge backup`.

use crate::interruptions::install_until_it_waits;
use crate::support::{FILE_MODULE, Shell};

on_both_engines!(a_backup_on_another_path_is_enough_to_refresh_and_uninstall);

fn a_backup_on_another_path_is_enough_to_refresh_and_uninstall(shell: Shell) {
    let beside =
        "resource \"local_file\" \"beside\" {\n filename = \"${path.module}/key\"\n content = \"x\"\n}";
    shell.one_module(&format!("{FILE_MODULE}{beside}"), "variables: {content: {get_secret: content}}");
    shell.write("home/config.yaml", "parallelism: 3");
    shell.ok("kedge secrets create content -s hunter2 && kedge install app");
    shell.ok("kedge backup create saved").says("warning: the backup holds the key file");
    shell.fails("kedge backup restore saved").says("is not empty");

    let elsewhere = "export KEDGE_HOME=@ROOT@/new/home;";
    shell.ok(&format!("rm -r home app; {elsewhere} kedge deployments list"));
    shell.ok("head -c 2000 saved > cut-short");
    shell.fails(&format!("{elsewhere} kedge backup restore cut-short")).says("not a whole kedge backup");
    shell.ok(&format!("{elsewhere} kedge backup restore saved")).says("Restored 1 deployment");
    shell
        .ok(&format!("{elsewhere} kedge executions start pull -d app && kedge uninstall app"))
        .lacks("drifted");
    assert_eq!((shell.cloud().len(), shell.read("new/home/config.yaml")), (0, "parallelism: 3".to_owned()));
}

#[test]
fn a_key_from_the_environment_stays_out_of_the_backup() {
    let shell = Shell::new();
    shell
        .ok("export KEDGE_SECRET_KEY=right; kedge secrets create a -s b && kedge backup create saved")
        .lacks("warning");
    assert_eq!(shell.ok("tar -tzf saved; rm -r home").stdout, "kedge.db\n");
    shell.fails("kedge backup restore saved").says("set KEDGE_SECRET_KEY");
    shell.fails("KEDGE_SECRET_KEY=wrong kedge backup restore saved").says("is not the one");
    shell.ok("export KEDGE_SECRET_KEY=right; kedge backup restore saved && kedge secrets get a");
}

#[test]
fn a_backup_taken_during_a_run_has_the_state_so_far() {
    let shell = Shell::new();
    let mut job = install_until_it_waits(&shell);
    crate::support::wait_until("the first resource is stored", || {
        shell.run("kedge state pull -d app -n web").stdout.contains("\"first\"")
    });
    shell.ok("kedge backup create saved && touch go").says("is running on `app`");
    assert!(job.wait().unwrap().success());

    let restored = shell.ok("export KEDGE_HOME=other; kedge backup restore saved && kedge executions list && kedge state pull -d app -n web");
    restored.says("was interrupted").says("failed").says("\"first\"");
    shell
        .fails("KEDGE_HOME=other kedge executions start install -d app")
        .says("any resource of the module")
        .says("--force");
}

#[test]
fn a_backup_is_written_through_a_link_or_a_pipe_and_clears_what_a_killed_one_left() {
    let shell = Shell::new();
    shell.ok("kedge secrets create a -s b && mkdir disk && ln -s disk/saved link && mkfifo pipe");
    shell.write("disk/.kedge-draft-killed", "half a backup");
    shell.ok("kedge backup create link && kedge backup create link && test -L link");
    assert_eq!(shell.ok("ls -A disk").stdout, "saved\n");
    shell.ok("cat pipe > piped & kedge backup create pipe && wait && test -p pipe");
    shell.ok("kedge backup create /dev/stdout | cat > printed && gzip -t printed");
    for file in ["link", "piped", "printed"] {
        shell.ok(&format!(
            "export KEDGE_HOME=from-{file}; kedge backup restore {file} && kedge secrets get a"
        ));
    }
}
