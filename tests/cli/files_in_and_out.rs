//! What an upload takes from a folder, files past a limit, and results that cannot be written.

use crate::support::{Shell, blueprints::says};

#[test]
fn an_upload_leaves_out_states_caches_and_what_terraformignore_names() {
    let shell = Shell::new();
    shell.one_module(&says("hi"), "");
    shell.write(
        "app/.terraformignore",
        "\u{feff}# Local files\r\n*.yaml\r\nlogs/\r\n!logs/keep\r\n/top\r\n!fixture.tfstate\r\n!other/\r\n",
    );
    shell.write("app/web/.terraformignore", "*.tfvars");
    let kept = "fixture.tfstate logs/keep other/main.tf other/own.tfvars web/top";
    let left_out = "web/terraform.tfstate other/terraform.tfstate other/terraform.tfstate.1712.backup other/prod.tfstate \
        other/terraform.tfstate.d/dev/terraform.tfstate other/.terragrunt-cache/a/main.tf other/.terraform/x other/.git/config \
        inputs.yaml logs/today web/logs/today top web/local.auto.tfvars";
    kept.split(' ').for_each(|name| shell.write(&format!("app/{name}"), ""));
    left_out.split_whitespace().for_each(|name| shell.write(&format!("app/{name}"), "private"));

    shell.fails("kedge install app").says("would read by hand: `web/local.auto.tfvars`");
    let installed = shell.ok("mv app/web/local.auto.tfvars app/web/local.tfvars && kedge install app");
    let warnings: Vec<String> =
        installed.all().lines().filter(|line| line.contains("terraform.tfstate")).map(Into::into).collect();
    assert!(warnings.len() == 1 && warnings[0].contains("web"), "{warnings:?}");
    for command in ["download app", "package app"] {
        let listed = shell.ok(&format!("kedge blueprints {command} -q -o out.tar.gz && tar -tvzf out.tar.gz | grep ^- | sed 's|.* app/||' | LC_ALL=C sort"));
        let expected = ".terraformignore blueprint.yaml fixture.tfstate logs/keep other/main.tf other/own.tfvars \
            web/.terraformignore web/main.tf web/top";
        assert_eq!(listed.stdout.lines().collect::<Vec<_>>().join(" "), expected);
    }
    shell.write("app/web/.terraformignore", "\n[oops");
    shell.fails("kedge blueprints upload app -b again").says("web/.terraformignore:2");
}

#[test]
fn terraformignore_changes_nothing_that_a_module_reads() {
    let shell = Shell::new();
    shell.one_module("", "");
    shell.write("app/.terraformignore", "notes/\nchild/\n*.txt\n");
    for name in ["web/notes/a.md", "web/notes/deep/b.md", "web/key.txt", "web/child/c.txt", "unused/d.txt"] {
        shell.write(&format!("app/{name}"), "");
    }
    shell.write("app/unused/main.tf", r#"locals { a = file("d.txt") }"#);
    shell.write("app/web/child/main.tf", r#"locals { a = file("${path.module}/c.txt") }"#);
    shell.write("app/web/page.tftpl", r#"${fileexists("key.txt")}"#);
    shell.write("app/web/terraform.tfvars", r#"given = "notes/a.md""#);
    let package = "kedge blueprints package app -q -o out.tar.gz";
    let local = |expression: &str| format!("locals {{ a = {expression} }}");
    for (name, text, kept) in [
        ("main.tf", local(r#"fileset(path.module, "notes/*.md")"#), "notes/a.md"),
        ("main.tf", local(r#"fileset("notes", "**/*.{md,rst}")"#), "notes/a.md notes/deep/b.md"),
        ("main.tf", local(r#"fileexists("key.txt")"#), "key.txt"),
        ("main.tf", local(r#"fileset(path.module, "*.{yaml,yml}")"#), ""),
        ("main.tf", local(r#"["*.sql", fileset(path.module, var.a)]"#), "notes/a.md"),
        ("main.tf", local(r#"fileexists("${path.module}/${var.given}")"#), "notes/a.md"),
        ("main.tf", local(r#"templatefile("page.tftpl", {})"#), "key.txt"),
        ("main.tf", local(r#""cat ${path.module}/key.txt""#), "key.txt"),
        ("main.tf", local(r#"["notes", "key.txt", file("${path.module}/${var.a}")]"#), ""),
        (
            "main.tf",
            local(r#"fileset(var.a, "*")"#) + "\nvariable \"a\" { default = \"notes/deep\" }",
            "notes/a.md notes/deep/b.md",
        ),
        (
            "main.tf",
            r#"data "archive_file" "a" { source_dir = "notes" }"#.to_owned(),
            "notes/a.md notes/deep/b.md",
        ),
        ("main.tf", r#"module "a" { source = "./child" }"#.to_owned(), "child/c.txt child/main.tf"),
        ("main.tf.json", r#"{"locals": {"a": "${file(\"key.txt\")}"}}"#.to_owned(), "key.txt"),
    ] {
        shell.ok("rm -f app/web/main.tf*");
        shell.write(&format!("app/web/{name}"), &text);
        let listed = shell.ok(&format!("{package} && tar -tzf out.tar.gz | LC_ALL=C sort")).stdout;
        let ignored = listed
            .lines()
            .filter(|name| name.ends_with(".md") || name.ends_with(".txt") || name.contains("child/m"));
        let ignored: Vec<&str> = ignored.map(|name| name.trim_start_matches("app/web/")).collect();
        assert_eq!(ignored.join(" "), kept, "{text}");
    }
    for expression in [r#"fileset(path.module, "*.txt")"#, r#"try(file("${path.module}/${var.a}.txt"), "")"#]
    {
        shell.ok("rm -f app/web/main.tf*");
        shell.write("app/web/main.tf", &local(expression));
        shell.fails(package).says("would read by hand: `web/key.txt`");
        shell.fails("kedge blueprints upload app").says("`!key.txt`");
    }
    shell.write("app/web/main.tf", &local(r#"fileexists("${local.folder}/${var.a}.txt")"#));
    shell.fails(package).says("would read by hand: `web/child/c.txt`, `web/key.txt`");
}

#[test]
fn a_result_that_cannot_be_written_fails_unless_its_reader_has_left() {
    let shell = Shell::new();
    shell.one_module(&says("hi"), "");
    shell.ok("kedge install app && mkfifo pipe");
    for command in [
        "deployments list",
        "deployments list --json",
        "state pull -d app -n web",
        "blueprints inspect app --json",
        "--help",
    ] {
        shell.fails(&format!("kedge {command} > /dev/full")).says("cannot write the result");
        let closed = shell.ok(&format!("exec 3<> pipe 4> pipe 3<&-; kedge {command} >&4"));
        assert_eq!(closed.stderr, "");
    }

    shell.ok("truncate -s 5G huge.tfstate");
    shell.fails("kedge state push huge.tfstate -d app -n web").says("larger than the limit of 1000 MB");
}
