//! A `get_attribute` that finds nothing is null. Passed from one Module to another, such a null can
//! destroy resources, so the likely causes are errors: a node that is not installed, a resource that is gone, and a misspelt name.

use super::MODULE_TYPE;
use crate::blueprint::{InstanceRef, Node, Runtime, into_data, shown};
use crate::model::{Error, ErrorKind, Result, Value, closest, suggestion};

const ATTRIBUTES: [&str; 3] = ["outputs", "resources", "state"];
/// The steps from `resources` to one object: its name, `instances`, and an index.
const STEPS_TO_OBJECT: usize = 3;

/// For a read of `steps` that gave null. `reader` is none in a blueprint's outputs and capabilities.
pub fn check_null_read(
    reader: Option<&Node>,
    node: &Node,
    instance: &InstanceRef,
    steps: &[Value],
    runtime: &dyn Runtime,
) -> Result<()> {
    let Some((name, steps)) = steps.split_first().filter(|_| node.is_a(MODULE_TYPE)) else { return Ok(()) };
    let name = name.as_str().unwrap_or_default();
    // A read against the order comes too early by design.
    let waits = reader.is_some_and(|reader| {
        reader.reads_from.contains(&node.id)
            || reader.relationships.iter().any(|link| link.target_id == node.id)
    });
    let stored = runtime.runtime_property(&instance.id, name)?;
    if stored.is_none()
        && !node.properties.contains(name)
        && runtime
            .runtime_property(&instance.id, "outputs")?
            .is_some_and(|outputs| outputs.get(name).is_some())
    {
        return Err(Error::new(format!("node `{}` has no attribute `{name}`", node.id))
            .help(format!("its module's output is `[{}, outputs, {name}, value]`", node.id)));
    }
    match (stored, closest(name, ATTRIBUTES), steps.first()) {
        (None, Some(meant), _) if meant != name && !node.properties.contains(name) => {
            Err(Error::new(format!("node `{}` has no attribute `{name}`", node.id))
                .help(format!("did you mean `{meant}`?")))
        }
        (None, Some(meant), _) if meant == name && waits => {
            Err(Error::new(format!("node `{}` is not installed, so it has no `{name}`", node.id))
                .kind(ErrorKind::LacksUpstream)
                .help(format!("install `{}` first, or in the same run", node.id)))
        }
        (Some(resources), _, Some(resource))
            if reader.is_some()
                && ["resources", "state"].contains(&name)
                && into_data(&resources, &steps[..steps.len().min(STEPS_TO_OBJECT)]).is_err() =>
        {
            let known = resources.as_map().into_iter().flat_map(|resources| resources.names());
            Err(Error::new(format!(
                "the state of node `{}` has no such instance of {}",
                node.id,
                shown(resource)
            ))
            .kind(ErrorKind::LacksUpstream)
            .help(suggestion(resource.as_str().unwrap_or_default(), known, "resources"))
            .help(format!("if it was deleted outside, reload `{}` first", node.id)))
        }
        _ => Ok(()),
    }
}
