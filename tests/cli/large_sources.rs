//! What a large source costs in the database, and in a drift check.

use crate::support::{FILE_MODULE, Shell, module, sha256};

fn size_of_database(shell: &Shell) -> u64 {
    std::fs::metadata(shell.path("home/kedge.db")).unwrap().len()
}

/// Writes files that do not compress, with 2 MB in all.
fn write_data(shell: &Shell, folder: &str) {
    for file in 0..100 {
        let parts = (0..625).map(|part| hex::decode(sha256(format!("{file} {part}").as_bytes())).unwrap());
        shell.write_bytes(&format!("{folder}/data/{file}.bin"), &parts.collect::<Vec<_>>().concat());
    }
}

#[test]
fn a_source_is_stored_once_for_all_its_modules_and_versions_and_its_space_is_given_back() {
    let shell = Shell::new();
    write_data(&shell, "source");
    let write =
        |version: usize| shell.write("source/main.tf", &format!("output \"v\" {{ value = {version} }}"));
    write(0);
    shell
        .blueprint(&["a", "b", "c"].map(|name| module(name, "source: {location: '@ROOT@/source'}")).concat());
    shell.ok("kedge secrets list");
    let empty = size_of_database(&shell);
    shell.ok("kedge install app");
    for version in 1..=3 {
        write(version);
        shell.workflow("reload_terraform_template");
    }
    assert!(size_of_database(&shell) - empty < 3_200_000, "{}", size_of_database(&shell) - empty);
    shell.write("source.b64", shell.properties("b")["terraform_source"].as_str().unwrap());
    let read = "import base64, io, zipfile; z = zipfile.ZipFile(io.BytesIO(base64.b64decode(open('source.b64').read())))";
    shell
        .ok(&format!("python3 -c \"{read}; print(z.testzip(), z.read('main.tf'))\""))
        .says("None b'output \"v\" { value = 3 }'");
    shell.ok("kedge rollback app --to 2");
    assert_eq!(shell.output("a", "v"), 1);

    shell.ok("kedge uninstall app");
    assert!(size_of_database(&shell) - empty < 400_000, "{}", size_of_database(&shell) - empty);
}

#[test]
fn a_clean_check_unpacks_only_what_the_module_reads_and_a_finding_is_made_with_all_files() {
    let shell = Shell::new();
    write_data(&shell, "source");
    shell.write("source/shared/text", "shared");
    let main = FILE_MODULE.replace("= var.content", "= file(\"../shared/text\")");
    shell.write("source/web/main.tf", &main);
    shell.blueprint(&module("web", "source: {location: '@ROOT@/source'}, source_path: web"));
    shell.ok("kedge install app");
    let real = crate::support::tool("bin/terraform");
    let notes = "[ \"$1\" != plan ] || echo $(ls ..) >> @ROOT@/seen";
    shell.write_script("bin/terraform", &format!("{notes}\nexec '{}' \"$@\"", real.display()));
    shell.ok("kedge drift check app");
    assert_eq!(shell.read("seen"), "shared web\n");
    shell.run("rm seen cloud/web && kedge drift check app").exits(2);
    assert_eq!(shell.read("seen"), "shared web\ndata shared web\n");
    assert_eq!(shell.run_folders(), 0);
}

#[test]
fn a_check_sees_the_files_that_only_a_downloaded_module_names() {
    let shell = Shell::new();
    write_data(&shell, "source");
    shell.write("source/conf/one", "text");
    let child = r#"resource "local_file" "each" {
        for_each = fileset("${path.root}/../conf", "*")
        filename = "@ROOT@/cloud/${each.key}"
        content  = "x"
    }"#;
    shell.write("child/main.tf", child);
    shell.ok("tar -czf child.tar.gz -C child main.tf");
    shell.write("source/web/main.tf", "module \"child\" { source = \"@ROOT@/child.tar.gz\" }");
    shell.blueprint(&module("web", "source: {location: '@ROOT@/source'}, source_path: web"));
    shell.ok("kedge install app && kedge drift check app");
    shell.run("rm cloud/one && kedge drift check app").exits(2).says("local_file.each");
}
