//! A power cut during an apply. The home is on an ext4 image, and a copy of that image holds only what has reached the disk.

use rustix::process::{Pid, Signal, kill_process_group};

use crate::support::blueprints::WAITS;
use crate::support::{FILE_MODULE, Shell, wait_until};

on_both_engines!(a_power_cut_loses_no_resource_and_spoils_no_source);

fn a_power_cut_loses_no_resource_and_spoils_no_source(shell: Shell) {
    shell.one_module(&format!("{FILE_MODULE}{WAITS}"), "");
    shell.ok("mkdir home && truncate -s 300M disk && /sbin/mkfs.ext4 -q disk");
    // The long interval keeps the file system from saving by itself what kedge has not synced.
    let on = |disk: &str, commands: &str| {
        format!("unshare --mount sh -c 'mount -o loop,commit=600 {disk} home && {commands}'")
    };
    let mut job = shell.spawn(&on("disk", "kedge install app"));
    wait_until("the last resource is being made", || shell.exists("waiting") && shell.exists("cloud/web"));
    shell.ok("cp --sparse=always disk after-the-cut");
    for group in [Pid::from_child(&job), shell.engine_pid().unwrap()] {
        kill_process_group(group, Signal::KILL).unwrap();
    }
    job.wait().unwrap();

    let found =
        shell.ok(&on("after-the-cut", "kedge executions list && kedge state pull -d app -n web || true"));
    found.says("was interrupted");
    let is_known = |name: &str| {
        found.all().contains(&format!("\"{name}\"")) || found.all().contains(&format!(".{name}: "))
    };
    assert!(["first", "conf", "slow"].into_iter().all(is_known), "{}", found.all());

    let resume = "kedge executions resume --force $(kedge executions list | tail -1 | cut -c-36)";
    let again = format!("touch go && {resume} && kedge drift check app && kedge uninstall app");
    shell.ok(&on("after-the-cut", &again)).says("3 destroyed");
}
