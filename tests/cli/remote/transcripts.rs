//! One session of commands at a home and against a server, which must print the same and exit alike.

use fancy_regex::Regex;

use crate::support::{FILE_MODULE, Shell, module};

/// Each line starts with its exit code. `$PLAN`, `$RUN` and `$WEB` are the newest plan, execution and instance.
const SESSION: &str = r#"
0 kedge blueprints upload shared -b shared --labels team:core
0 kedge blueprints validate app
0 kedge blueprints graph app
1 kedge install app -i 'content: [1]'
1 kedge install app -i wrong.yaml --json
0 kedge secrets create key -s s3cr3t-value
1 kedge secrets create key -s other
0 kedge secrets get key
0 kedge secrets get key --show-secrets
0 kedge secrets export --non-encrypted -o secrets.json && kedge secrets import -i secrets.json
0 kedge apply app --preview
0 kedge install app -i inputs.yaml --deployment-labels env:dev
1 kedge install app
0 kedge blueprints list && kedge blueprints get app && kedge blueprints inputs app
0 kedge blueprints download app -o app.tgz && tar tf app.tgz | sort
0 kedge deployments labels add a:b app && kedge deployments labels delete a app && kedge deployments labels list app
0 kedge deployments list --labels-rule env=dev && kedge deployments inputs app
0 kedge deployments outputs app --json && kedge deployments capabilities app
0 kedge nodes list && kedge nodes get web -d app --json
0 kedge node-instances list && kedge node-instances update-runtime $WEB -p note.text=hi --json | grep -o '"note":[^}]*'
1 kedge node-instances get $WEB | grep ^state: && kedge node-instances set-state $WEB started
0 kedge workflows list -d app && kedge workflows get scale -d app
0 kedge executions list && kedge executions get $RUN && kedge events list $RUN --no-logs --tail
1 kedge executions cancel $RUN
2 echo edited > cloud/web; kedge drift check --all
0 kedge drift history app
0 kedge executions start check_drift -d app --dry-run
2 echo '# edited' >> app/web/main.tf; kedge plan app -i content=three --detailed-exitcode
0 kedge plans show $PLAN --format markdown && kedge plans show $PLAN -n web --json | grep -c resource_changes
0 kedge plans approve $PLAN -m fine && kedge plans list && kedge plans apply $PLAN
0 kedge apply app -i content=four --json | grep -c workflow_succeeded
0 kedge deployments history && kedge deployments get-update $RUN && kedge deployments revisions app
0 kedge rollback app
0 kedge state list -d app -n web && kedge state diff 1 2 -d app -n web
0 kedge state show local_file.conf -d app -n web && kedge state pull -d app -n web > pulled
0 kedge state mv web:local_file.conf web:local_file.other -d app && kedge state push pulled -d app -n web --force
0 kedge deployments schedule create app pull -s '2099-01-02 03:04' -r 1d && kedge deployments schedule get app pull
0 kedge deployments schedule disable app pull && kedge deployments schedule list && kedge deployments schedule summary workflow_id
0 kedge triggers create push -d app > /dev/null && kedge plugins list && kedge triggers list && kedge triggers delete push && kedge workers list
0 kedge deployments create staging -b app --require-approval
3 kedge promote app staging --json > /dev/null && kedge plans apply $PLAN
0 kedge deployments delete staging && kedge secrets delete key && kedge secrets create key -s s3cr3t-value
1 kedge deployments outputs ap
0 kedge uninstall app
0 kedge audit list --json | grep -o '"action":"[a-z_.]*"' | grep -v token
"#;

/// The blueprint imports a file from beyond its folder and a stored blueprint, and ignores a file.
fn furnish(shell: &Shell) {
    let version = "tosca_definitions_version: cloudify_dsl_1_5\n";
    shell.write("shared/blueprint.yaml", &format!("{version}inputs: {{motto: {{default: hello}}}}"));
    shell.write("common.yaml", "inputs: {content: {type: string, default: one}}");
    let secret = "variable \"key\" {}\nresource \"terraform_data\" \"key\" { input = length(var.key) }";
    shell.write("app/web/main.tf", &format!("{FILE_MODULE}{secret}\n"));
    let config =
        "source: {location: web}, variables: {content: {get_input: content}, key: {get_secret: key}}";
    let values = "outputs: {says: {value: {get_attribute: [web, outputs, content, value]}}}
capabilities: {key: {value: {get_secret: key}}}";
    shell.blueprint(&(module("web", config) + values));
    let imports = "imports: [../common.yaml, 'shared--blueprint:shared', ";
    shell.write("app/blueprint.yaml", &shell.read("app/blueprint.yaml").replace("imports: [", imports));
    shell.write("app/.terraformignore", "notes.txt");
    shell.write("app/notes.txt", "");
    shell.write("inputs.yaml", "content: two");
    shell.write("wrong.yaml", "# The name is misspelt.\ncontnet: two");
}

/// Ids, times and the shell's folder differ from one session to the next.
fn transcript(shell: &Shell) -> String {
    furnish(shell);
    let newest = |name, list| format!("{name}=$(kedge {list} --descending | sed -n '2s/ .*//p')");
    let mut text = String::new();
    for (code, line) in SESSION.lines().filter_map(|line| line.split_once(' ')) {
        let mut command = line.to_owned();
        for (name, list) in
            [("PLAN", "plans list"), ("RUN", "executions list"), ("WEB", "node-instances list -n web")]
        {
            let place = command.find(&format!("${name}")).map(|at| command[..at].rfind("kedge").unwrap());
            place.into_iter().for_each(|at| command.insert_str(at, &format!("{} && ", newest(name, list))));
        }
        let ran = shell.run(&format!("export TZ=Asia/Tokyo; {command}")).exits(code.parse().unwrap());
        text += &format!("$ {line}\n{}--\n{}", ran.stdout, ran.stderr);
    }
    let varying = [
        r"[0-9a-f]{8}-[0-9a-f-]{27}|\b[0-9a-f]{8,}\b",
        r"(?<=web_)[a-z0-9]{6}|(?<=engine_)[a-z0-9]{6}",
        r"(?!2099)\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*Z?|(?<=-)\d\d-\d\d-\d{4}[\d-]+",
        r"\d+\.\d s|after \d+s|\d+( s| seconds?|[sm]) ago|just now",
        r"warning: no server is running.*\n",
    ];
    let text = text.replace(&shell.path(""), "");
    varying
        .iter()
        .fold(text, |text, pattern| Regex::new(pattern).unwrap().replace_all(&text, "").into_owned())
}

#[test]
fn every_command_prints_the_same_and_exits_alike_at_the_home_and_against_a_server() {
    let (at_home, served) = std::thread::scope(|scope| {
        let at_home = scope.spawn(|| transcript(&Shell::new()));
        let served = transcript(&Shell::new().served());
        (at_home.join().unwrap(), served)
    });
    let diff = similar::TextDiff::from_lines(&at_home, &served);
    assert!(at_home == served, "{}", diff.unified_diff());
    for expected in
        [" --> wrong.yaml:2:1", "differs from its folder", "Fri 2099-01-02 03:04:00 JST", "web: started"]
    {
        assert!(served.contains(expected), "{expected} is not in:\n{served}");
    }
}

#[test]
fn a_command_that_needs_the_home_says_so() {
    let shell = Shell::new().served();
    for command in [
        "serve",
        "doctor",
        "backup create file",
        "export app out",
        "adopt . -d app",
        "exec -d app -n web -- show",
    ] {
        let name = command.split(' ').next().unwrap();
        shell.fails(&format!("kedge {command}")).says(&format!("`kedge {name}` works only at the home"));
    }
    shell.ok("KEDGE_SERVER=local KEDGE_HOME=home kedge backup create file");
}

#[test]
fn an_import_from_the_web_comes_through_the_servers_mirrors() {
    let shell = Shell::new();
    shell.write("home/config.yaml", "mirrors: {'https://types.example/': 'file://@ROOT@/mirror/'}");
    shell.write("mirror/more.yaml", "inputs: {size: {default: 1}}");
    let imports = "imports: [cloudify/types/types.yaml, 'https://types.example/more.yaml']";
    shell.write("app/blueprint.yaml", &format!("tosca_definitions_version: cloudify_dsl_1_5\n{imports}"));
    shell.served().ok("kedge blueprints upload app && kedge blueprints inputs app").says("size");
}
