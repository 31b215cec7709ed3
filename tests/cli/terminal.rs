//! What a run looks like on a terminal, and in a pipe.

use std::fs::{File, OpenOptions};
use std::io::Read;
use std::os::unix::ffi::OsStrExt;

use rustix::pty::{self, OpenptFlags};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::support::blueprints::says;
use crate::support::{FILE_MODULE, Shell};

const ESCAPE: &str = "\u{1b}[";
const GREEN: &str = "\u{1b}[32m";

fn on_terminal(shell: &Shell, line: &str) -> String {
    let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&screen).and_then(|()| pty::unlockpt(&screen)).unwrap();
    let name = pty::ptsname(&screen, Vec::new()).unwrap();
    let terminal = OpenOptions::new().write(true).open(std::ffi::OsStr::from_bytes(name.as_bytes())).unwrap();
    tcsetwinsize(&terminal, Winsize { ws_row: 24, ws_col: 100, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
    let mut child = shell
        .command(line)
        .env("TERM", "xterm")
        .stdout(terminal.try_clone().unwrap())
        .stderr(terminal)
        .spawn()
        .unwrap();
    let mut shown = Vec::new();
    // Linux ends the read with an error once the other side is closed.
    File::from(screen).read_to_end(&mut shown).ok();
    assert!(child.wait().unwrap().success());
    String::from_utf8(shown).unwrap()
}

#[test]
fn a_terminal_gets_a_live_line_for_each_node_and_a_summary() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "");
    let shown = on_terminal(&shell, "kedge install app");
    assert!(shown.contains(GREEN) && shown.contains(&format!("{ESCAPE}2K")), "{shown:?}");
    let text = console::strip_ansi_codes(&shown);
    for expected in [" web 0s ", "✓ engine done", "✓ web done (", "install of app completed in ", ": 2 done."]
    {
        assert!(text.contains(expected), "{expected:?} is not in {text}");
    }
    assert!(!text.contains("CFY <app>"));
    assert!(!on_terminal(&shell, "NO_COLOR=1 kedge uninstall app").contains(GREEN));
}

#[test]
fn a_pipe_gets_plain_lines_and_verbose_adds_tracing() {
    let shell = Shell::new();
    shell.one_module(&(says("hi") + "resource \"terraform_data\" \"site\" {}"), "");
    let ran = shell.ok("kedge install app");
    ran.lacks(ESCAPE).lacks("\r").lacks("DEBUG");
    // Times and ids differ from run to run.
    let of_web = ran.stderr.lines().filter(|line| line.starts_with("web: "));
    let steady = of_web.filter_map(|line| line.split(" after ").next()?.split(" (").next());
    insta::assert_snapshot!(steady.collect::<Vec<_>>().join("\n"), @r"
    web: started
    web: terraform_data.site: Plan to create
    web: Plan: 1 to add, 0 to change, 0 to destroy.
    web: terraform_data.site: Creating...
    web: terraform_data.site: Creation complete
    web: Apply complete! Resources: 1 added, 0 changed, 0 destroyed.
    web: done
    ");
    assert!(ran.stdout.starts_with("install of app completed in "));

    shell.workflow("pull -v").says("DEBUG kedge::process: started").says("Task succeeded").lacks(ESCAPE);
    shell.workflow("reload_terraform_template --no-logs").says("web: done").lacks("Apply complete!");
    assert_eq!(shell.workflow("pull -q").all(), "");
}

#[test]
fn a_pipe_names_each_of_several_instances_and_the_operation_that_failed() {
    let shell = Shell::new();
    shell.write("app/fail.sh", "exit 1");
    shell.blueprint(
        "  web:
    type: cloudify.nodes.Root
    instances: {deploy: 2}
    interfaces: {cloudify.interfaces.lifecycle: {create: fail.sh}}",
    );
    let ran = shell.fails("kedge install app");
    for instance in shell.json("kedge node-instances list -n web").as_array().unwrap() {
        let id = instance["id"].as_str().unwrap();
        ran.says(&format!("{id}: started\n"))
            .says(&format!("{id}: create failed: "))
            .says(&format!("`{id}`"));
    }
    ran.lacks("Task ");
}

#[test]
fn a_reader_that_goes_away_does_not_stop_the_run() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "log_stdout: false");
    shell.ok("kedge install app 2>&1 | head -n 1");
    assert_eq!(shell.instance("web")["state"], "started");
    assert!(!format!("{:?}", shell.last_events()).contains("Creating..."));
}
