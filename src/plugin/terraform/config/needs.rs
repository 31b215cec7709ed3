//! All in a module that bears on which providers `init` installs.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use hcl_edit::structure::Block;

/// None if `init` has more to do than that, or if the module cannot be read. `generated` files are left out.
pub fn provider_needs(folder: &Path, generated: &[&str]) -> Option<BTreeSet<String>> {
    let mut needs = BTreeSet::new();
    for entry in fs::read_dir(folder).ok()? {
        let name = entry.ok()?.file_name().into_string().ok()?;
        if generated.contains(&name.as_str()) || name.starts_with('.') {
            continue;
        }
        // Tests, and a mirror of the module's own, bring providers too.
        if [".tf.json", ".tofu.json", ".tofu", ".tftest.hcl", "tests", "terraform.d"]
            .iter()
            .any(|end| name.ends_with(end))
        {
            return None;
        }
        if name.ends_with(".tf") {
            for block in super::parse(&fs::read_to_string(folder.join(name)).ok()?)?.blocks() {
                needs.extend(need(block)?);
            }
        }
    }
    Some(needs)
}

fn need(block: &Block) -> Option<Option<String>> {
    let first_label = block.labels.first().map_or("", |label| label.as_str());
    let argument =
        |name| block.body.get_attribute(name).map(|attribute| attribute.value.to_string().trim().to_owned());
    Some(match block.ident.as_str() {
        "variable" | "output" | "locals" | "moved" => None,
        "resource" | "data" => {
            argument("provider").or_else(|| first_label.split('_').next().map(str::to_owned))
        }
        "provider" => Some(first_label.to_owned() + &argument("version").unwrap_or_default()),
        "terraform" if block.body.blocks().all(|inner| inner.has_ident("required_providers")) => {
            Some(block.body.to_string())
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn needs(text: &str) -> Option<BTreeSet<String>> {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("main.tf"), text).unwrap();
        provider_needs(folder.path(), &[])
    }

    #[test]
    fn only_providers_and_their_constraints_count() {
        let plain = needs("resource \"null_resource\" \"a\" {}");
        assert_eq!(
            plain,
            needs("variable \"x\" {}\nprovider \"null\" {}\ndata \"null_data_source\" \"b\" {}")
        );
        for other in [
            "resource \"local_file\" \"a\" {}",
            "resource \"null_resource\" \"a\" { provider = other }",
            "resource \"null_resource\" \"a\" {}\nprovider \"null\" { version = \"2\" }",
            "resource \"null_resource\" \"a\" {}\nterraform {\n required_providers { null = \"2\" }\n}",
        ] {
            assert!(needs(other).is_some_and(|other| Some(other) != plain), "{other}");
        }
        for more in ["module \"a\" { source = \"./a\" }", "terraform {\n backend \"s3\" {}\n}", "{"] {
            assert_eq!(needs(more), None, "{more}");
        }
    }
}
