//! The manual's commands that need OPA, moto or Temporal. `crate::manual` has the rest.

crate::manual::follow! {
    "docs/checks.md" ["When they run"] => pages::one_policy_is_asked_by_hand,
    "docs/workers.md" ["Starting"] => pages::a_worker_starts_and_installs_its_node,
    "docs/workflows.md" ["Migrate state"] => pages::a_state_moves_to_s3_and_back,
}

mod pages {
    use std::os::unix::fs::symlink;

    use crate::checks::checked;
    use crate::manual::page::Page;
    use crate::manual::write_app;
    use crate::support::moto::Moto;
    use crate::support::temporal::spare_port;
    use crate::support::{Shell, tool, wait_until};

    fn put_on_path(shell: &Shell, name: &str) {
        symlink(tool(&format!("env/bin/{name}")), shell.path(&format!("bin/{name}"))).unwrap();
    }

    pub fn one_policy_is_asked_by_hand(page: &Page) {
        let shell = &page.shell;
        put_on_path(shell, "opa");
        // Only the decision that the page names passes.
        shell.write("app/policies/cost.rego", "package cost\ndeny := false\n");
        shell.write("app/policies/terraform.rego", "package terraform\ndeny := true\n");
        checked(shell, "variable \"content\" {}", "opa_config: {policy_bundles: [policies]}");
        shell.ok("kedge install app");

        page.run("kedge executions start").says("opa found nothing");
    }

    pub fn a_worker_starts_and_installs_its_node(page: &Page) {
        let (shell, machine, port) = (&page.shell, Shell::new(), spare_port());
        put_on_path(shell, "temporal");
        let config = format!("temporal: {{address: '127.0.0.1:{port}', namespace: default}}");
        machine.write("home/config.yaml", &config);
        shell.write("home/config.yaml", &format!("{config}\nworkers: {{default_tag: east}}"));
        shell.ok("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout server.key -out server.pem \
            -subj /CN=kedge -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:false");

        let own_port = format!("start-dev --ip 127.0.0.1 --port {port}");
        let _temporal = page.next("temporal server").with("start-dev", &own_port).start("Server: ");
        let token = page.run("kedge tokens create").stdout;
        let server = page.next("kedge serve").with("0.0.0.0:8680", "127.0.0.1:0").start("Listening on ");
        let own_server = format!("{} --ca-cert '{}'", server.url(), shell.path("server.pem"));
        let worker = page.next("KEDGE_TOKEN=").on(&machine).with("...", token.trim());
        let _worker = worker.with("https://kedge.example.com:8680", &own_server).start("Serving ");
        wait_until("the worker is listed", || shell.ok("kedge workers list").stdout.contains("east"));
        page.run("kedge workers list").says("east-1");

        write_app(shell, &["network"]);
        shell.ok("kedge install app");
        assert!(machine.engine_calls().contains(&"apply".to_owned()) && shell.engine_calls().is_empty());
    }

    pub fn a_state_moves_to_s3_and_back(page: &Page) {
        let shell = &page.shell;
        let moto = Moto::start(shell);
        moto.call(shell, "s3", "create_bucket(Bucket='states')");
        write_app(shell, &["network"]);
        shell.ok("kedge install app -d staging");
        page.assume(&format!(
            "export AWS_ENDPOINT_URL={} AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test",
            moto.url
        ));

        page.run("kedge executions start migrate_state").says("with 1 resource");
        let stored =
            moto.call(shell, "s3", "get_object(Bucket='states', Key='network')['Body'].read().decode()");
        assert!(stored.as_str().unwrap().contains("terraform_data"));
        page.run("kedge executions start migrate_state").says("with 1 resource");
        drop(moto);
        shell.ok("kedge drift check staging");
    }
}
