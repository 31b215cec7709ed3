//! Dropped connections, Ctrl-C and a restart, while a command follows a run.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::process::{Pid, Signal, kill_process_group};

use super::with_token;
use crate::interruptions::{assert_cancelled_and_resumable, install_until_it_waits};
use crate::support::blueprints::WAITS;
use crate::support::serve::Serve;
use crate::support::temporal::spare_port;
use crate::support::{FILE_MODULE, Shell, wait_until};

/// Passes every request on. Of each three replies, it drops one and cuts one short. Returns its URL and their count.
fn unreliable_proxy(behind: String) -> (String, Arc<AtomicUsize>) {
    let (listener, replies) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(AtomicUsize::new(0)));
    let (url, count) = (format!("http://{}", listener.local_addr().unwrap()), Arc::clone(&replies));
    let relay = move |mut client: TcpStream, count: &AtomicUsize, behind: &str| -> io::Result<()> {
        let mut server = TcpStream::connect(behind)?;
        let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
        std::thread::spawn(move || io::copy(&mut from, &mut to).and_then(|_| to.shutdown(Shutdown::Both)));
        let mut buffer = vec![0; 1 << 20];
        loop {
            let length = server.read(&mut buffer)?;
            let kept = [0, length.saturating_sub(2), length][count.fetch_add(1, Ordering::Relaxed) % 3];
            client.write_all(&buffer[..kept])?;
            if kept < length || length == 0 {
                return client.shutdown(Shutdown::Both);
            }
        }
    };
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let (count, behind) = (Arc::clone(&count), behind.clone());
            std::thread::spawn(move || relay(client, &count, &behind));
        }
    });
    (url, replies)
}

#[test]
fn dropped_connections_lose_no_event_and_do_nothing_twice() {
    let shell = Shell::new().served();
    shell.one_module(FILE_MODULE, "");
    let (url, replies) = unreliable_proxy(shell.server().address());
    let printed = shell.ok(&format!("KEDGE_SERVER={url} kedge install app --json -v")).stdout;
    assert!(replies.load(Ordering::Relaxed) > 6);
    assert_eq!(shell.json("kedge executions list").as_array().unwrap().len(), 1);
    assert_eq!(printed, shell.ok(&format!("kedge events list {} --json", shell.last_execution_id())).stdout);
    // A second try would be refused, since the secret would be there.
    shell.ok(&format!("KEDGE_SERVER={url} kedge secrets create key -s value"));
    shell.server().wait_for("app: install completed");
}

#[test]
fn ctrl_c_cancels_the_servers_run_and_a_queued_one_never_starts() {
    let shell = Shell::new().served();
    let mut job = install_until_it_waits(&shell);
    let mut queued =
        shell.command("exec kedge executions start pull -d app --queue 2> queued.log").spawn().unwrap();
    wait_until("it waits for its turn", || {
        shell.exists("queued.log") && shell.read("queued.log").contains("queued:")
    });
    rustix::process::kill_process(Pid::from_child(&queued), Signal::INT).unwrap();
    assert_eq!(queued.wait().unwrap().code(), Some(1));

    kill_process_group(Pid::from_child(&job), Signal::INT).unwrap();
    assert_eq!(job.wait().unwrap().code(), Some(1));
    assert!(shell.read("job.log").contains("install of app cancelled"), "{}", shell.read("job.log"));
    assert_eq!(shell.json("kedge executions list").as_array().unwrap().len(), 1);
    assert_cancelled_and_resumable(&shell);
}

#[test]
fn a_command_follows_its_run_through_a_restart_of_the_server() {
    let shell = Shell::new();
    shell.one_module(WAITS, "");
    let (token, listen) =
        (with_token(&shell, "ci", "--role operator"), format!("--listen 127.0.0.1:{}", spare_port()));
    let server = Serve::start_with(&shell, &listen);
    let line = format!("{token} KEDGE_SERVER={} exec kedge install app > job.log 2>&1", server.url());
    let mut job = shell.command(&line).spawn().unwrap();
    wait_until("the install is under way", || shell.exists("waiting"));
    drop(server);
    let _server = Serve::start_with(&shell, &listen);
    shell.write("go", "");
    let (status, log) = (job.wait().unwrap(), shell.read("job.log"));
    assert!(status.success() && log.contains("install of app completed"), "{log}");
    let lines = ["first: Creating...", "slow: Creation complete"];
    assert_eq!(lines.map(|line| log.matches(line).count()), [1, 1], "{log}");
    assert_eq!(shell.read("cloud/first"), "made\n");
}

#[test]
fn a_server_that_is_ending_starts_no_run_and_lets_one_be_cancelled() {
    let shell = Shell::new().served();
    let mut job = install_until_it_waits(&shell);
    shell.server().signal(Signal::TERM);
    shell.server().wait_for("Ending once");
    shell.fails("kedge executions start pull -d app").says("shutting down");
    shell.ok(&format!("kedge executions cancel {}", shell.last_execution_id()));
    assert_eq!(job.wait().unwrap().code(), Some(1));
    assert!(shell.read("job.log").contains("install of app cancelled"), "{}", shell.read("job.log"));
}
