//! Files as editors save them mean the same as clean ones, and a near miss is told its cause.

use serde_json::json;

use crate::support::Shell;

const BLUEPRINT: &str = "tosca_definitions_version: cloudify_dsl_1_5
imports: [cloudify/types/types.yaml, more.yaml]
node_templates:
  web: {type: cloudify.nodes.Root}
inputs:
  given: {default: none}
  own:
    description: “Typography” is fine here,\u{a0}
    default: |-
      café
      crème
";
const IMPORT: &str = "outputs:\n  all:\n    value: [{get_input: given}, {get_input: own}, señor]\n";

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

type Save = fn(&str) -> Vec<u8>;

const WAYS_TO_SAVE: [(&str, Save); 7] = [
    ("clean", |text| text.into()),
    ("byte order mark", |text| format!("\u{feff}{text}").into()),
    ("CRLF", |text| text.replace('\n', "\r\n").into()),
    ("CR", |text| text.replace('\n', "\r").into()),
    ("no final newline", |text| text.trim_end().into()),
    ("UTF-16 LE, marked", |text| utf16(&format!("\u{feff}{}", text.replace('\n', "\r\n")), u16::to_le_bytes)),
    ("UTF-16 BE, marked", |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes)),
];

fn shell() -> Shell {
    let shell = Shell::new();
    shell.write("app/blueprint.yaml", BLUEPRINT);
    shell.write("app/more.yaml", IMPORT);
    shell
}

#[test]
fn blueprints_imports_inputs_and_settings_mean_the_same_however_they_are_saved() {
    for (way, save) in WAYS_TO_SAVE {
        let shell = Shell::new();
        let config = shell.expand("---\nmirrors:\n  https://example.com/: file://@ROOT@/mirror/\n");
        let blueprint = BLUEPRINT.replace("more.yaml", "'https://example.com/more.yaml'");
        shell.write_bytes("home/config.yaml", &save(&config));
        shell.write_bytes("app/blueprint.yaml", &save(&format!("---\n{blueprint}")));
        shell.write_bytes("mirror/more.yaml", &save(IMPORT));
        shell.write_bytes("in.yaml", &save("given:\n  - 1000.0\n  - Zoë 😀\n"));
        shell.write_bytes("in.json", &save("{\n\t\"given\": [1e3, \"Zoë \\ud83d\\ude00\"]\n}\n"));
        shell.write_bytes("comma.json", &save("{\"given\": [1e3, \"Zoë 😀\",],\n}\n"));
        shell.ok("kedge blueprints upload app");
        for inputs in ["in.yaml", "in.json", "comma.json"] {
            shell.ok(&format!("kedge deployments create {inputs} -b app -i {inputs}"));
            assert_eq!(
                shell.json(&format!("kedge deployments outputs {inputs}"))["all"]["value"],
                json!([[1000.0, "Zoë 😀"], "café\ncrème", "señor"]),
                "{way}, {inputs}"
            );
        }
    }
}

#[test]
fn parameters_mean_the_same_however_they_are_saved() {
    let shell = shell();
    shell.ok("kedge install app");
    for (way, save) in WAYS_TO_SAVE {
        shell.write_bytes("parameters.yaml", &save("node_ids:\n  - web\n"));
        shell.workflow("install -p parameters.yaml");
        assert_eq!(shell.last_execution()["parameters"]["node_ids"], json!(["web"]), "{way}");
    }
}

#[test]
fn a_near_miss_is_told_its_cause_and_line_in_every_kind_of_file() {
    let latin1 = (b"a: 1\r\nb: caf\xe9\r\n".to_vec(), 2, "Latin-1");
    let appended = ([b"a: 1\n".to_vec(), utf16("b: 2\n", u16::to_le_bytes)].concat(), 2, "UTF-16");
    let typed = [
        ("a:\n\tb: 1\n", 2, "a tab"),
        ("a:\r\tb: 1\r", 2, "a tab"),
        ("a:\n\u{a0}\u{a0}b: 1\n", 2, "a non-breaking space"),
        ("a:\u{a0}1\nb: 2\n", 1, "a non-breaking space"),
        ("a: 1\nb:\u{a0}2\nc: 3\n", 2, "a non-breaking space"),
        ("a: 1\n\u{feff}b: 2\n", 2, "a byte order mark"),
        ("a: eu\u{200b}\n", 1, "a zero-width space"),
        ("a: 1\nb: “eu”\n", 2, "curly quotes"),
        ("{“a”: 1}\n", 1, "curly quotes"),
        ("a: [‘x, y’]\n", 1, "curly quotes"),
        ("a:1\nb: 2\n", 1, "a space is missing after the colon"),
        ("a: 1\nb:2\nc: 3\n", 2, "a space is missing after the colon"),
        ("a: {get_input:b}\n", 1, "a space is missing after the colon"),
        ("a: 1\nb = 2\n", 2, "joined by `=`"),
        ("a: 1\n---\nb: 2\n", 2, "more than one YAML document"),
        ("a: 1\n<<<<<<< HEAD\nb: 2\n=======\nb: 3\n>>>>>>> other\n", 2, "merge conflict"),
        ("```yaml\na: 1\n```\n", 1, "Markdown code fence"),
        ("// note\n{\"a\": 1}\n", 1, "start a comment with `#`"),
        ("a: 1\nb: \"C:\\Users\"\n", 2, "single quotes"),
        ("a: \"one\nb: 2\nc: 3\n", 1, "close the quote"),
    ];
    let shell = shell();
    for (content, line, cause) in
        typed.map(|(text, line, cause)| (text.into(), line, cause)).into_iter().chain([latin1, appended])
    {
        for file in ["inputs.yaml", "app/more.yaml", "home/config.yaml"] {
            shell.write("inputs.yaml", "");
            shell.write("app/more.yaml", IMPORT);
            shell.write("home/config.yaml", "");
            shell.write_bytes(file, &content);
            let name = file.rsplit('/').next().unwrap();
            shell.fails("kedge install app -i inputs.yaml").says(cause).says(&format!("{name}:{line}:"));
        }
    }
}

#[test]
fn inputs_in_another_format_are_told_so() {
    let shell = shell();
    for (content, cause) in [
        ("given = \"eu\"\nown = 2\n", "joined by `=`"),
        ("given:eu\n", "a space is missing after the colon"),
        ("{\\rtf1\\ansi given: eu}", "a rich text document"),
    ] {
        shell.write("inputs", content);
        shell.fails("kedge install app -i inputs").says(cause);
    }
}

#[test]
fn quotes_keep_what_would_otherwise_be_a_near_miss() {
    let shell = shell();
    shell.write("inputs.yaml", "given: ['“a”', \"\u{a0}b\", say “c”, 1\u{a0}km, nginx:latest]\n");
    shell.ok("kedge install app -i inputs.yaml");
    assert_eq!(
        shell.json("kedge deployments outputs app")["all"]["value"][0],
        json!(["“a”", "\u{a0}b", "say “c”", "1\u{a0}km", "nginx:latest"])
    );
}

#[test]
fn an_error_in_inputs_quotes_only_the_offending_line() {
    let shell = shell();
    for text in [
        "password: hunter2\ngiven:\n    a: 1\n  b: 2\ntoken: hunter2\n",
        "password: hunter2\ngiven: \"open\ntoken: hunter2\n",
        "password: hunter2\ngiven\ntoken: hunter2\n",
        "password: &a hunter2\ngiven: &a 1\n",
        "- given\n- hunter2\n",
        "given: https://ci:hunter2@example.com/: x\n",
    ] {
        shell.write("inputs.yaml", text);
        shell.fails("kedge install app -i inputs.yaml").says("inputs.yaml:").lacks("hunter2");
        shell.fails("kedge blueprints inspect app -i inputs.yaml --json").lacks("hunter2");
        shell.fails("kedge install app --inputs=\"$(cat inputs.yaml)\"").lacks("hunter2");
    }
}
