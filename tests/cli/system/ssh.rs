//! Git sources over a real sshd on the loopback interface.

use std::net::{TcpListener, TcpStream};
use std::process::Child;

use crate::support::blueprints::says;
use crate::support::git::Repository;
use crate::support::{Shell, module, wait_until};

struct Sshd(Child);

impl Drop for Sshd {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// Lets the shell's own default key in, and returns the port.
fn start_sshd(shell: &Shell) -> (Sshd, u16) {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    shell.ok("mkdir user/.ssh; for key in host other user/.ssh/id_ed25519; do ssh-keygen -q -t ed25519 -N '' -f $key; done");
    let settings = "HostKey @ROOT@/host\nAuthorizedKeysFile @ROOT@/user/.ssh/id_ed25519.pub\nPasswordAuthentication no\nStrictModes no\nPidFile none";
    shell.write("sshd_config", &format!("ListenAddress 127.0.0.1:{port}\n{settings}\n"));
    let mut sshd = Sshd(shell.spawn("/usr/sbin/sshd -D -e -f @ROOT@/sshd_config"));
    wait_until("sshd listens", || {
        assert!(
            sshd.0.try_wait().unwrap().is_none(),
            "is OpenSSH's server installed? {}",
            shell.read("job.log")
        );
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
    (sshd, port)
}

#[test]
fn an_scp_style_source_is_fetched_only_from_a_host_whose_key_is_known() {
    let shell = Shell::new();
    let (_sshd, port) = start_sshd(&shell);
    Repository::init(shell.path("web.git")).commit(&[("stack/main.tf", &says("over ssh"))]);
    // The scp style has no place for a port.
    let user = shell.ok("id -un").stdout;
    shell.write(
        "home/config.yaml",
        &format!("mirrors: {{'git@127.0.0.1:acme/': 'ssh://{}@127.0.0.1:{port}@ROOT@/'}}", user.trim()),
    );
    shell.blueprint(&module("web", "source: {location: 'git@127.0.0.1:acme/web.git//stack'}"));
    let trust =
        |key: &str| shell.write("user/.ssh/known_hosts", &format!("[127.0.0.1]:{port} {}", shell.read(key)));

    shell.fails("kedge install app").says("known_hosts");
    trust("other.pub");
    shell.fails("kedge install app").says("known_hosts");
    trust("host.pub");
    shell.ok("kedge install app");
    assert_eq!(shell.output("web", "says"), "over ssh");
}
