//! Random files through the binary: it answers or refuses, and never dies.

#[path = "../../src/cli/random_tests/generate.rs"]
mod generate;

use proptest::prelude::*;

use crate::support::Shell;
use generate::{SEED_BLUEPRINT, SEED_TYPES, changed_blueprint, config, file_content};

fn inspect(blueprint: &[u8], inputs: &[u8]) -> bool {
    let shell = Shell::new();
    shell.write_bytes("app/blueprint.yaml", blueprint);
    shell.write("app/types.yaml", SEED_TYPES);
    shell.write_bytes("inputs.yaml", inputs);
    let ran = shell.run("kedge blueprints inspect app -i inputs.yaml");
    let refused = ran.code == Some(1) && ran.stderr.starts_with("error: ");
    assert!(ran.code == Some(0) || refused, "{:?}: {}", ran.code, ran.all());
    !refused
}

#[test]
fn the_seed_is_accepted() {
    assert!(inspect(SEED_BLUEPRINT.as_bytes(), b""));
}

proptest! {
    #![proptest_config(config(25))]

    #[test]
    fn a_changed_blueprint_is_shown_or_refused(blueprint in changed_blueprint()) {
        inspect(blueprint.as_bytes(), b"");
    }

    #[test]
    fn any_inputs_file_is_taken_or_refused(inputs in file_content()) {
        inspect(SEED_BLUEPRINT.as_bytes(), &inputs);
    }
}
