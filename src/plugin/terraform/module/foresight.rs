//! What a Module will pass on to other nodes once its plan is applied.

use super::{Module, Values};
use crate::model::{Foreseen, Map, Result, Secrets, Value};
use crate::plugin::fields::as_text;
use crate::plugin::terraform::plan::{foreseen_outputs, foreseen_resources, may_hold_sets};
use crate::plugin::terraform::state::publish_state;

/// What a Module passes on now.
#[derive(Default)]
pub struct Foresight {
    /// None if no node reads from it.
    published: Option<Map>,
    has_state: bool,
    output_secrets: Map,
}

impl Module<'_> {
    pub(super) fn foresight(&self, values: &Values) -> Result<Foresight> {
        let options = &self.request.options;
        let (state, mut published) =
            (self.recorder.content().filter(|_| !options.is_destroyed_first), Map::new());
        if options.has_readers {
            publish_state(state, &[], &Default::default(), &self.secrets, &mut published)?;
        }
        Ok(Foresight {
            published: options.has_readers.then_some(published),
            has_state: state.is_some(),
            output_secrets: values.output_secrets.clone(),
        })
    }
}

impl Foresight {
    /// `document` is the plan, whole and marked.
    pub fn after(&self, document: &Value, plan_file: &[u8], secrets: &Secrets) -> Foreseen {
        let mut foreseen = Foreseen::default();
        let Some(published) = &self.published else { return foreseen };
        let mut outputs = foreseen_outputs(document, published.get("outputs"), may_hold_sets(plan_file));
        for (name, key) in self.output_secrets.iter() {
            let Some(value) = outputs.get(&name.text).and_then(|output| output.get("value")) else {
                continue;
            };
            foreseen
                .secrets
                .extend(value.is_known().then(|| (as_text(key), Value::from(as_text(value)).into_secret())));
        }
        outputs
            .values_mut()
            .filter_map(|output| output.get_mut("value"))
            .for_each(|value| secrets.mark(value));
        foreseen.properties.insert("outputs", outputs);
        if let Some(now) = published.get("resources").and_then(Value::as_map).filter(|_| self.has_state) {
            let resources = Value::from(foreseen_resources(document, now));
            foreseen.properties.extend(["resources", "state"].map(|name| (name, resources.clone())));
        }
        foreseen
    }
}
