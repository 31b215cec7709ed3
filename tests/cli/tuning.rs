//! The variables that make an engine faster give way to the user's own.

use crate::support::{Shell, module};

const NOTES_VARIABLES: &str = r#"
resource "terraform_data" "it" {
  provisioner "local-exec" { command = "echo $GOGC,$GOMAXPROCS,$TF_LOG_SDK >> @ROOT@/seen" }
}
"#;

#[test]
fn an_engine_is_tuned_unless_the_user_has_a_setting_of_that_kind() {
    let shell = Shell::new();
    shell.one_module(NOTES_VARIABLES, "");
    shell.ok("unset GOMAXPROCS; kedge install app -d plain && GOGC=50 TF_LOG=error kedge install app -d own");
    shell.one_module(NOTES_VARIABLES, "environment_variables: {GOGC: null, TF_LOG_PROVIDER: error}");
    shell.ok("unset GOMAXPROCS; kedge install app -d of-node");
    assert_eq!(shell.read("seen"), "400,,off\n50,,\n,,\n");
}

#[test]
fn an_engine_gets_one_thread_only_when_there_is_an_engine_for_each_core() {
    let (shell, cores) = (Shell::new(), std::thread::available_parallelism().unwrap().get());
    let until_all_run = format!(
        "seen; for i in $(seq 1200); do [ $(wc -l < @ROOT@/seen) -gt {cores} ] && exit; sleep 0.1; done; false"
    );
    shell.write("app/web/main.tf", &NOTES_VARIABLES.replace("seen", &until_all_run));
    let web = module("web", "source: {location: web}");
    shell.blueprint(&format!("{web}    instances: {{deploy: {}}}\n", cores + 1));
    shell.write("home/config.yaml", &format!("parallelism: {}", cores + 1));
    shell.ok("unset GOMAXPROCS; kedge install app");
    assert_eq!(shell.read("seen").lines().filter(|line| *line == "400,1,off").count(), 1);
}
