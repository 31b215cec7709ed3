//! Sources in S3 and `assume_role`, against moto.

use crate::support::archives::{Entry, zip};
use crate::support::blueprints::{module, says};
use crate::support::moto::Moto;
use crate::support::{Shell, sha256, tool};

const RELOAD: &str = "kedge executions start reload_terraform_template -d app";
const ROLE: &str = "arn:aws:iam::123456789012:role";

/// Runs `script`, in which `s3` and `iam` are clients, and returns what it prints.
fn python(shell: &Shell, moto: &Moto, script: &str) -> String {
    let clients = format!(
        "import boto3, json, requests\nurl = '{}'\n\
         s3, iam = (boto3.client(name, 'us-east-1', endpoint_url=url, aws_access_key_id='a', aws_secret_access_key='b') for name in ('s3', 'iam'))\n",
        moto.url
    );
    shell.write("script.py", &(clients + script));
    shell.ok(&format!("'{}' script.py", tool("moto/bin/python").display())).stdout
}

#[test]
fn an_archive_or_a_folder_of_many_pages_comes_from_s3() {
    let shell = Shell::new();
    shell.write_bytes("m.zip", &zip(&[Entry::file("main.tf", says("archive"))]));
    shell.write("main.tf", "output \"says\" { value = file(\"z dir/a+b é.txt\") }");
    let moto = Moto::start_with(&shell, "MOTO_S3_DEFAULT_MAX_KEYS=2");
    python(
        &shell,
        &moto,
        "s3.create_bucket(Bucket='mods')
s3.upload_file('m.zip', 'mods', 'v 1+/m.zip')
s3.upload_file('main.tf', 'mods', 'net/main.tf')
for key in ['net/', 'net/a', 'net/b', 'net/c', 'net/z dir/a+b é.txt', 'network/broken.tf']:
    s3.put_object(Bucket='mods', Key=key, Body='' if key == 'net/' else 'last page')
assert s3.list_objects_v2(Bucket='mods')['IsTruncated']",
    );
    shell.write("user/.aws/credentials", "[work]\naws_access_key_id = id\naws_secret_access_key = s3cret\n");
    shell.write("user/.aws/config", &format!("[profile work]\nendpoint_url = {}\n", moto.url));
    let sum = sha256(&std::fs::read(shell.path("m.zip")).unwrap());
    let source = format!("source: {{location: 's3://mods/v 1+/m.zip', sha256: '{sum}'}}");
    shell.blueprint(&module("web", &format!("{source}, environment_variables: {{AWS_PROFILE: work}}")));

    shell.ok("AWS_PROFILE=absent kedge install app");
    assert_eq!(shell.output("web", "says"), "archive");
    for folder in ["net", "net/"] {
        shell.ok(&format!("{RELOAD} -p source=s3://mods/{folder}"));
        assert_eq!(shell.output("web", "says"), "last page");
    }
    shell.fails(&format!("{RELOAD} -p source=s3://mods/ne")).says("no such object or folder");
    shell.fails(&format!("{RELOAD} -p source=s3://absent/m.zip")).says("NoSuchBucket");
    shell.write("reload.yaml", &format!("source: {{location: 's3://mods/net/main.tf', sha256: '{sum}'}}"));
    shell.fails(&format!("{RELOAD} -p reload.yaml")).says("its checksum is");
}

#[test]
fn signatures_hold_and_a_role_opens_what_its_user_may_not_read() {
    let shell = Shell::new();
    let moto = Moto::start(&shell);
    shell.write("main.tf", &says("signed"));
    shell.write("web-token", "a-web-identity");
    let keys = python(
        &shell,
        &moto,
        "def allow(action, **more): return json.dumps({'Version': '2012-10-17', 'Statement': [{'Effect': 'Allow', 'Action': action, **more}]})
s3.create_bucket(Bucket='mods')
s3.upload_file('main.tf', 'mods', 'main.tf')
iam.create_role(RoleName='reader', AssumeRolePolicyDocument=allow('sts:AssumeRole', Principal={'AWS': '*'}))
iam.put_role_policy(RoleName='reader', PolicyName='p', PolicyDocument=allow('s3:*', Resource='*'))
iam.create_user(UserName='ci')
iam.put_user_policy(UserName='ci', PolicyName='p', PolicyDocument=allow('sts:*', Resource='*'))
key = iam.create_access_key(UserName='ci')['AccessKey']
print(key['AccessKeyId'], key['SecretAccessKey'])",
    );
    let (id, secret) = keys.trim().split_once(' ').unwrap();
    let at_moto = format!("AWS_ENDPOINT_URL={}", moto.url);
    let install = |secret: &str| {
        format!("{at_moto} AWS_ACCESS_KEY_ID={id} AWS_SECRET_ACCESS_KEY={secret} kedge install app")
    };
    let source = "source: {location: 's3://mods/main.tf'}";
    shell.blueprint(&module("web", source));
    shell.ok(&format!("{at_moto} AWS_WEB_IDENTITY_TOKEN_FILE=web-token AWS_ROLE_ARN={ROLE}/reader kedge install app -b web -d web"));

    // From here on moto checks signatures and policies.
    python(&shell, &moto, "requests.post(url + '/moto-api/reset-auth', data='0').raise_for_status()");
    shell.fails(&install(secret)).says("AccessDenied");
    shell.write(
        "user/.aws/config",
        &format!("[profile reader]\nrole_arn={ROLE}/reader\nsource_profile=ci\n[profile ci]\naws_access_key_id={id}\naws_secret_access_key={secret}\n"),
    );
    shell.ok(&format!("{at_moto} AWS_PROFILE=reader kedge install app -b profile -d profile"));

    shell.blueprint(&module("web", &format!("{source}, assume_role: {{role_arn: '{ROLE}/reader'}}")));
    shell.fails(&install("wrong")).says("cannot assume the role").says("SignatureDoesNotMatch");
    shell.ok(&format!("{} -vvv", install(secret))).lacks(secret).lacks("x-amz-security-token");
    assert_eq!(shell.output("web", "says"), "signed");
}

#[test]
fn each_run_gets_new_credentials_that_are_no_change_and_are_never_shown() {
    let shell = Shell::new();
    let moto = Moto::start(&shell);
    shell.write(
        "who.py",
        "import boto3, os\nprint(os.environ['AWS_SECRET_ACCESS_KEY'])\n\
         print(boto3.client('sts').get_caller_identity()['Arn'], os.environ['AWS_REGION'], \
         os.environ['AWS_SECRET_ACCESS_KEY'], file=open('@ROOT@/who', 'a'))\n",
    );
    let ask = format!("command = \"'{}' @ROOT@/who.py\"", tool("moto/bin/python").display());
    let main = format!(
        "resource \"terraform_data\" \"who\" {{\n  provisioner \"local-exec\" {{ {ask} }}\n  \
         provisioner \"local-exec\" {{\n    when = destroy\n    {ask}\n  }}\n}}\n"
    );
    let environment = format!(
        "AWS_ENDPOINT_URL_STS: '{}', AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: own-key",
        moto.url
    );
    let role = "role_arn: {get_secret: role}, region: eu-west-1, duration: 900, session_name: deploy";
    shell.one_module(&main, &format!("assume_role: {{{role}}}, environment_variables: {{{environment}}}"));
    shell.ok(&format!("kedge secrets create role -s {ROLE}/first"));
    shell.ok("kedge blueprints upload app -b app && kedge deployments create app -b app");
    let apply_plan = || format!("kedge plans apply {}", shell.json("kedge plan app")["id"].as_str().unwrap());

    let applied = shell.ok(&apply_plan());
    shell.ok("kedge drift check app");
    let as_first = apply_plan();
    shell.ok(&format!("kedge secrets update role -s {ROLE}/second"));
    shell.fails(&as_first).says("out of date");
    shell.ok("kedge deployments update app -b app --skip-drift-check");
    let destroyed = shell.ok("kedge uninstall app");

    let who = shell.read("who");
    let runs: Vec<(&str, &str)> = who.lines().map(|line| line.rsplit_once(' ').unwrap()).collect();
    assert_eq!(runs.len(), 2);
    for ((caller, secret), role) in runs.iter().zip(["first", "second"]) {
        assert_eq!(*caller, format!("arn:aws:sts::123456789012:assumed-role/{role}/deploy eu-west-1"));
        applied.lacks(secret);
        destroyed.lacks(secret);
        assert!(shell.home_files_with(secret).is_empty());
    }
    assert_ne!(runs[0].1, runs[1].1);
}
