//! Each limit of `docs/limits.md` is a clear refusal, and what is just within one works to the end.

use std::fs::File;
use std::io::Write;

use serde_json::json;

use crate::support::archives::{Entry, zip};
use crate::support::{FILE_MODULE, Shell, module};

const START: &str = "tosca_definitions_version: cloudify_dsl_1_5
imports: [cloudify/types/types.yaml]
node_templates: {web: {type: cloudify.nodes.Root}}
";

fn with_blueprint(rest: &str) -> Shell {
    let shell = Shell::new();
    shell.write("app/blueprint.yaml", &format!("{START}{rest}"));
    shell
}

/// Maps inside maps, as JSON and so as YAML and HCL too.
fn nested(depth: usize, innermost: &str) -> String {
    format!("{}{innermost}{}", r#"{"a": "#.repeat(depth), "}".repeat(depth))
}

/// A tar.gz of `headers`, each followed by as many zeros as it states. gzip streams can be joined, so
/// the zeros are compressed only once.
fn tar_gz_of_zeros(headers: impl IntoIterator<Item = tar::Header>) -> Vec<u8> {
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    };
    let mebibyte = gzip(&vec![0; 1 << 20]);
    let entry = |mut header: tar::Header| {
        header.set_cksum();
        [gzip(header.as_bytes()), mebibyte.repeat((header.size().unwrap() >> 20) as usize)].concat()
    };
    headers.into_iter().flat_map(entry).collect()
}

fn header(name: &str, mebibytes: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_path(name).unwrap();
    header.set_size(mebibytes << 20);
    header
}

#[test]
fn a_huge_or_endless_file_is_refused_unread() {
    for file in ["app/blueprint.yaml", "app/more.yaml", "inputs.yaml", "home/config.yaml"] {
        let shell = Shell::new();
        shell.write("app/blueprint.yaml", &START.replace("types.yaml]", "types.yaml, more.yaml]"));
        for empty in ["app/more.yaml", "inputs.yaml", "home/config.yaml"] {
            shell.write(empty, "");
        }
        File::create(shell.path(file)).unwrap().set_len(1 << 40).unwrap();
        let name = file.rsplit('/').next().unwrap();
        shell
            .fails("kedge install app -i inputs.yaml")
            .says(&format!("{name}: it is larger than the limit of 16 MB"));
    }
    with_blueprint("").fails("yes | kedge install app -i /dev/stdin").says("limit of 16 MB");
}

#[test]
fn deep_nesting_is_refused_in_yaml_and_json() {
    let shell = with_blueprint("inputs: {deep: {type: dict}}\n");
    for depth in [100, 120, 100_000] {
        shell.write("inputs.json", &format!(r#"{{"deep": {}}}"#, nested(depth, "1")));
        shell
            .fails("kedge install app -i inputs.json")
            .says("nested more than 100 deep")
            .says("inputs.json:1");
    }
    shell.fails(&format!("kedge install app -i 'deep={}'", nested(5000, "1"))).says("`deep`");
    shell.fails(&format!("kedge secrets create deep --dict -s '{}'", nested(5000, "1"))).says("JSON");
    with_blueprint(&format!("metadata: {}", "[".repeat(100_000))).fails("kedge install app").says("100 deep");
}

#[test]
fn the_deepest_values_survive_a_run_the_store_and_the_display() {
    let shell = Shell::new();
    let main_tf = format!(
        "variable \"given\" {{}}\nvariable \"hidden\" {{}}\noutput \"given\" {{ value = var.given }}\n\
         output \"own\" {{ value = {} }}\n",
        nested(120, "1")
    );
    shell.write("app/web/main.tf", &main_tf);
    let variables = "variables: {given: {get_input: [deep, a, a, a, a, a]}, hidden: {get_secret: deep}}";
    let web = module("web", &format!("source: {{location: web}}, {variables}"));
    shell.blueprint(&format!(
        "{web}inputs: {{deep: {{}}}}\noutputs:\n  written: {{value: {}}}\n  \
         given: {{value: {{get_attribute: [web, outputs, given, value]}}}}",
        nested(97, "1")
    ));
    shell.write("inputs.json", &format!(r#"{{"deep": {}}}"#, nested(99, "1")));
    shell.ok(&format!("kedge secrets create deep --dict -s '{}'", nested(94, "1")));
    shell.ok("kedge install app -i inputs.json");
    let parsed = |text: String| serde_json::from_str::<serde_json::Value>(&text).unwrap();
    let outputs = shell.json("kedge deployments outputs app");
    assert_eq!(outputs["written"]["value"], parsed(nested(97, "1")));
    assert_eq!(outputs["given"]["value"], parsed(nested(94, "1")));
    shell.ok("kedge node-instances list -d app --json").says(&nested(120, "1").replace(' ', ""));
    shell.ok("kedge deployments outputs app && kedge nodes get web -d app && kedge uninstall app");
}

#[test]
fn an_output_nested_too_deep_fails_the_install_and_can_still_be_uninstalled() {
    let shell = Shell::new();
    shell.one_module(&format!("{FILE_MODULE}output \"deep\" {{ value = {} }}", nested(300, "1")), "");
    shell.fails("kedge install app").says("nested more than");
    assert_eq!(shell.cloud(), ["web"]);
    shell.ok("kedge uninstall app");
    assert_eq!(shell.cloud(), [""; 0]);
}

#[test]
fn aliases_may_copy_much_but_not_without_bound() {
    let doubling = |times: usize| {
        let levels = (1..=times).map(|n| format!("  a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
        with_blueprint(&format!(
            "dsl_definitions:\n  a0: &a0 x\n{}outputs: {{last: {{value: *a2}}}}\n",
            levels.collect::<String>()
        ))
    };
    doubling(60).fails("kedge install app").says("aliases expand to more than 4000000 values");
    let shell = doubling(15);
    shell.ok("kedge install app");
    assert_eq!(shell.json("kedge deployments outputs app")["last"]["value"], json!([["x", "x"], ["x", "x"]]));
}

#[test]
fn the_files_of_a_blueprint_share_the_limit_on_aliases() {
    let shell = Shell::new();
    shell.write("app/blueprint.yaml", &START.replace("types.yaml]", "types.yaml, a.yaml, b.yaml, c.yaml]"));
    for name in ["a", "b", "c"] {
        // Each file copies a little over half of what is allowed.
        let (text, copies) = ("x".repeat(64_000), "*text, ".repeat(2100));
        shell.write(
            &format!("app/{name}.yaml"),
            &format!("dsl_definitions: {{{name}: [&text {text}, {copies}]}}"),
        );
    }
    shell.fails("kedge blueprints validate app").says("aliases expand").says("b.yaml:1").lacks("c.yaml");
}

#[test]
fn imports_and_instances_are_counted() {
    let shell = Shell::new();
    shell.write("app/blueprint.yaml", &START.replace("types.yaml]", "types.yaml, 0.yaml]"));
    for number in 0..60 {
        shell.write(&format!("app/{number}.yaml"), &format!("imports: [{}.yaml]", number + 1));
    }
    shell.fails("kedge blueprints validate app").says("more than 50");

    let names: Vec<String> = (0..1001).map(|number| format!("{number}.yaml")).collect();
    names.iter().for_each(|name| shell.write(&format!("app/{name}"), "{}"));
    shell.write(
        "app/blueprint.yaml",
        &START.replace("types.yaml]", &format!("types.yaml, {}]", names.join(", "))),
    );
    shell.fails("kedge blueprints validate app").says("more than 1000 files");

    let many = "Root, capabilities: {scalable: {properties: {default_instances: 1000000000}}}}";
    shell.write("app/blueprint.yaml", &START.replace("Root}", many));
    shell.fails("kedge install app").says("100000");
}

#[test]
fn an_archive_past_a_limit_is_refused_before_anything_is_unpacked() {
    // Unpacking would stumble over this entry, so any other error shows that it never began.
    let mut unpackable = header("first", 0);
    unpackable.set_entry_type(tar::EntryType::Link);
    unpackable.set_link_name("missing").unwrap();
    let tar_gz = |rest: Vec<tar::Header>| tar_gz_of_zeros([unpackable.clone()].into_iter().chain(rest));
    let copy = |number: usize| {
        let mut copy = unpackable.clone();
        copy.set_path(format!("copy{number}")).unwrap();
        copy.set_link_name("zeros").unwrap();
        copy
    };
    let mut crowded = zip(&[]);
    let counts = [b"PK\x06\x06".as_slice(), &[0; 28], &200_001_u64.to_le_bytes(), &[0; 36]].concat();
    crowded.splice(..0, [b"PK\x03\x04".as_slice(), &counts].concat());

    let shell = Shell::new();
    shell.one_module("", "");
    shell.write(
        "app/blueprint.yaml",
        &shell.read("app/blueprint.yaml").replace("location: web", "location: web.bin"),
    );
    for (archive, said) in [
        (tar_gz((0..100).map(|number| header(&format!("{number}"), 50)).collect()), "100 times its own size"),
        (
            tar_gz([header("zeros", 50)].into_iter().chain((0..100).map(copy)).collect()),
            "100 times its own size",
        ),
        (tar_gz(vec![header("huge", 4000)]), "limit of 4 GB"),
        (crowded, "limit of 200000 files"),
        (zip(&[Entry::file(&"a/".repeat(101), "")]), "nested more than 100 deep"),
    ] {
        shell.write_bytes("app/web.bin", &archive);
        shell.fails("kedge blueprints upload app/web.bin").says(said);
        let id = crate::support::sha256(&archive);
        shell.fails(&format!("kedge install app -b {id} -d {id}")).says(said);
    }
}

#[test]
fn errors_stay_short_however_large_the_file() {
    let long = "x".repeat(500_000);
    for rest in [
        format!("description: {long}: {long}: a"),
        format!("outputs: {{o: {{value: {{get_input: {long}}}}}}}"),
    ] {
        let ran = with_blueprint(&rest).fails("kedge blueprints validate app");
        assert!(ran.says("blueprint.yaml:4").stderr.len() < 2000, "{}", ran.stderr.len());
    }
    let far = with_blueprint(&format!("description: {long}: a")).fails("kedge blueprints validate app");
    far.says("blueprint.yaml:4:500014\n");
    let outputs: String = (0..3000).map(|n| format!("  o{n}: {{value: {{get_input: i{n}}}}}\n")).collect();
    let ran = with_blueprint(&format!("outputs:\n{outputs}")).fails("kedge blueprints validate app");
    assert_eq!(ran.says("more problems").stderr.matches("error: ").count(), 50);
}
