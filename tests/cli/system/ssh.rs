//! Git sources and provisioners over a real sshd on the loopback interface.

use std::net::{TcpListener, TcpStream};
use std::process::Child;

use crate::source_parity::{MAIN, said, same_trees};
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
    shell.ok("mkdir user/.ssh; for key in host other user/.ssh/id_ed25519; do ssh-keygen -q -t ed25519 -N '' -f $key; done");
    listen(shell)
}

fn listen(shell: &Shell) -> (Sshd, u16) {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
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

#[test]
fn a_given_key_and_host_key_fetch_any_commit_its_submodules_and_child_modules() {
    let shell = Shell::new();
    let (_sshd, port) = start_sshd(&shell);
    shell.ok("mv user/.ssh/id_ed25519 key && ssh-keygen -q -p -N 'open sesame' -f key");
    let user = shell.ok("id -un").stdout;
    let at = |port: u16, name: &str| format!("ssh://{}@127.0.0.1:{port}{}", user.trim(), shell.path(name));
    Repository::init(shell.path("child.git")).commit(&[("main.tf", &says("child"))]);
    Repository::init(shell.path("part.git")).commit(&[("main.tf", &says("submodule"))]);
    let web = Repository::init(shell.path("web.git"));
    web.git(&["submodule", "add", "../part.git", "part"]);
    let calling = |port: u16| {
        format!(
            "module \"a\" {{ source = \"./part\" }}\nmodule \"b\" {{ source = \"git::{}\" }}\n{}",
            at(port, "child.git"),
            says("${module.a.says} and ${module.b.says}")
        )
    };
    let commit = web.commit(&[("main.tf", &calling(port))]);
    // The same host key and authorised key, so only the port sets it apart.
    let (_other, other_port) = listen(&shell);
    web.commit(&[("main.tf", &calling(other_port))]);

    let host_line = |port: u16, key: &str| format!("[127.0.0.1]:{port} {}", shell.read(key));
    let give = |passphrase: &str, hosts: &str| {
        let login = format!("ssh_key: {{get_secret: key}}, password: {passphrase}, known_hosts: {hosts:?}");
        let place = format!("location: '{}', ref: '{commit}'", at(port, "web.git"));
        shell.blueprint(&module("web", &format!("source: {{{place}, {login}, use_for_modules: true}}")));
    };
    shell.ok("kedge secrets create key -f key");
    give("open sesame", "");
    shell.fails("kedge install app").says("ssh-keyscan");
    give("open sesame", &host_line(port, "other.pub"));
    shell.fails("kedge install app").says("differs from the one in `known_hosts`");
    shell.write("hosts", &host_line(port, "host.pub"));
    shell.ok("ssh-keygen -H -f hosts");
    give("mistaken", &shell.read("hosts"));
    shell.fails("kedge install app").says("its passphrase");
    give("open sesame", &shell.read("hosts"));
    shell.ok("kedge install app -vv").lacks("sesame");
    assert_eq!(shell.output("web", "says"), "submodule and child");
    assert!(shell.home_files_with("PRIVATE KEY").is_empty());

    let to_main =
        format!("kedge executions start reload_terraform_template -d app -p source={}", at(port, "web.git"));
    shell.fails(&to_main).says("Host key verification failed");
    shell.write("user/.ssh/config", "UserKnownHostsFile @ROOT@/other_hosts\n");
    shell.write("other_hosts", &host_line(other_port, "host.pub"));
    shell.fails(&to_main).says("Permission denied");
}

#[test]
fn a_key_in_the_location_and_the_users_ssh_settings_work_as_by_hand() {
    let shell = Shell::new();
    let (_sshd, port) = start_sshd(&shell);
    Repository::init(shell.path("web.git")).commit(&[("main.tf", MAIN), ("says", "over ssh")]);
    let user = shell.ok("mv user/.ssh/id_ed25519 key && id -un").stdout;
    shell.write("hosts", &format!("[127.0.0.1]:{port} {}", shell.read("host.pub")));
    let config = format!(
        "Host alias\nIdentityFile @ROOT@/key\nHost *\nHostName 127.0.0.1\nPort {port}\nUser {}\nUserKnownHostsFile @ROOT@/hosts\n",
        user.trim()
    );
    shell.write("user/.ssh/config", &config);
    let key = shell.ok("base64 < key | tr -d '\\n' | sed 's/+/%2B/g'").stdout;
    let locations = ["alias@ROOT@/web.git".to_owned(), format!("127.0.0.1@ROOT@/web.git?sshkey={key}")];
    let locations = locations.map(|end| format!("git::ssh://{end}"));

    // ssh looks for its settings in the account's home, so by hand it has to be told where they are.
    let trees = same_trees(&shell, "GIT_SSH_COMMAND='ssh -F @ROOT@/user/.ssh/config'", &locations);
    assert_eq!(said(&trees), ["over ssh"; 2]);
    shell
        .ok("GOT=@ROOT@/got kedge executions start reload_terraform_template -d app -vv")
        .lacks(&key[60..100]);
    shell.ok("kedge nodes list -d app --json; kedge node-instances list --json").lacks(&key[60..100]);
}

on_both_engines!(provisioners_copy_a_file_and_stream_a_remote_command);

fn provisioners_copy_a_file_and_stream_a_remote_command(shell: Shell) {
    let (_sshd, port) = start_sshd(&shell);
    shell.ok("kedge secrets create key -f user/.ssh/id_ed25519");
    shell.write("app/web/motd", "welcome");
    let main = r#"
variable "key" {}
variable "user" {}
variable "port" {}
resource "terraform_data" "vm" {
  connection {
    host        = "127.0.0.1"
    port        = var.port
    user        = var.user
    private_key = var.key
    agent       = false
    script_path = "@ROOT@/remote.sh"
  }
  provisioner "file" {
    source      = "motd"
    destination = "@ROOT@/cloud/motd"
  }
  provisioner "remote-exec" {
    inline = ["echo step $((6 * 7))", "for i in $(seq 1200); do [ -e @ROOT@/go ] && exit; sleep 0.1; done; false"]
  }
}"#;
    let user = shell.ok("id -un").stdout;
    shell.one_module(
        main,
        &format!("variables: {{key: {{get_secret: key}}, user: {}, port: {port}}}", user.trim()),
    );
    let mut install = shell.spawn("sh -c 'kedge install app > install.log 2>&1'");
    wait_until("the remote command speaks", || {
        assert!(install.try_wait().unwrap().is_none(), "{}", shell.read("install.log"));
        shell.exists("remote.sh")
            && shell.last_events().iter().any(|event| event.to_string().contains("step 42"))
    });
    assert_eq!(shell.read("cloud/motd"), "welcome");
    shell.write("go", "");
    assert!(install.wait().unwrap().success());
}
