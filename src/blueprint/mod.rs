//! Cloudify's blueprint language: from YAML files to the topology that a deployment is made from.
//!
//! [`Blueprint::load_with`] gathers the imports and applies the types, which gives a topology whose functions
//! are still as written. [`Blueprint::topology`] fills in the inputs and evaluates what is static, and
//! [`evaluate`] does the rest when an operation starts. Each step reports all its problems at once.
//! Nothing here does I/O, except through the [`Resolver`] and the [`Runtime`] that it is handed.

mod absent;
mod functions;
mod graph;
mod groups;
mod imports;
mod instances;
mod interfaces;
mod limits;
mod nodes;
mod numbering;
mod operations;
mod order;
mod outputs;
mod parameters;
mod plugins;
mod problems;
mod reader;
mod reads;
mod resolve;
mod scaling;
mod schema;
mod secret_inputs;
mod settings;
mod size;
#[cfg(test)]
mod tests;
mod topology;
mod types;
mod version;
mod workflows;
mod yaml;

use indexmap::IndexMap;

pub use functions::{Call, InstanceRef, Runtime, evaluate, nodes_read_singly, python};
pub use functions::{PARENT_LABEL, into_data};
pub use imports::{Resolver, STORED_PREFIX, TERRAFORM_PLUGIN, UTILITIES_PLUGIN, is_bundled, is_of_a_plugin};
pub use limits::{Limit, Limits};
pub use numbering::Choice;
pub use operations::Operations;
pub use order::{COMPUTE, CONTAINED_IN, LIFECYCLE, WAITS_FOR_OPERATION, host_of};
pub use plugins::{HOST_AGENT, OWN_PLUGINS};
pub use problems::shown;
pub use reads::{OutsideRead, outside_reads};
pub use topology::*;
pub use yaml::read_values;

use crate::model::{Error, Map, Result, Value};
use plugins::Plugins;
use problems::Problems;
use reader::Reader;
use schema::DataTypes;
use types::Types;

/// A blueprint that has passed every check that needs no inputs.
pub struct Blueprint {
    inputs: IndexMap<String, Parameter>,
    metadata: Map,
    /// The id of the stored blueprint that each namespace holds.
    pub stored_blueprints: std::collections::HashMap<String, String>,
    data_types: DataTypes,
    /// This topology has no inputs, and every function in it is as written.
    written: Topology,
    outline: Topology,
    /// The parts of the inputs that are secret, whatever is given for them.
    secret_places: indexmap::IndexSet<secret_inputs::Place>,
}

impl Blueprint {
    #[cfg(test)]
    pub fn load(main_file: &str, resolver: &dyn Resolver) -> Result<Self> {
        Self::load_with(main_file, resolver, |_| Vec::new())
    }

    /// A blueprint that needs a plugin which kedge lacks does not load. `refusals` is then asked about
    /// the rest of it, so that one message lists all that stands in the way.
    pub fn load_with(
        main_file: &str,
        resolver: &dyn Resolver,
        refusals: fn(&Topology) -> Vec<Error>,
    ) -> Result<Self> {
        let problems = Problems::default();
        let imports::Gathered { version, sections, stored_blueprints, uploaded } =
            imports::gather(main_file, resolver, &problems)?;
        let reader = Reader { version, problems: &problems };
        let document = reader.open_record(&sections, "the blueprint");

        let types = Types::read(&document);
        let plugins = Plugins::read(&document, &types.data, stored_blueprints.clone(), uploaded, resolver);
        types.check_implementations(&plugins, &document);
        let inputs = parameters::read_inputs(&document, &types.data);
        let mut written = Topology {
            description: document.text("description").map(String::from),
            nodes: nodes::read(&document, &types, &plugins),
            outputs: outputs::read(&document, "outputs", "output"),
            capabilities: outputs::read(&document, "capabilities", "capability"),
            workflows: workflows::read(&document, &types.data, &plugins),
            labels: outputs::read_labels(&document),
            blueprint_labels: outputs::read_blueprint_labels(&document),
            deployment_settings: settings::read(&document),
            resource_tags: outputs::read_resource_tags(&document),
            ..Topology::default()
        };
        groups::read(&document, &types.data, &mut written);
        if document.map("upload_resources").is_some_and(|resources| !resources.is_empty()) {
            let span = document.key_span("upload_resources").cloned();
            written
                .for_a_manager
                .push(("`upload_resources`, which fills a Cloudify manager".to_owned(), span));
        }
        functions::check_versions(reads::values(&written), reader);
        order::check_agents(&written, &problems);
        written.unmet_minimums().for_each(|error| problems.add(error));
        order::check_acyclic(&written, &problems);

        let unknown = inputs.keys().map(|name| (name.as_str(), Value::unknown())).collect();
        let outline = resolve::resolve(&written, unknown, &problems);
        if problems.has_absent() {
            refusals(&plugins.without_unresolved(&outline)).into_iter().for_each(|error| problems.add(error));
        }
        problems.finish()?;
        let metadata = document.map("metadata").cloned().unwrap_or_default();
        let (data_types, secret_places) = (types.data, Default::default());
        let mut blueprint =
            Self { inputs, metadata, stored_blueprints, data_types, written, outline, secret_places };
        blueprint.conceal_hidden_inputs();
        Ok(blueprint)
    }

    pub fn inputs(&self) -> &IndexMap<String, Parameter> {
        &self.inputs
    }

    /// What is valid, but probably not what was meant.
    pub fn warnings(&self) -> indexmap::IndexSet<String> {
        let mut warnings = Vec::new();
        reads::values(&self.written).for_each(|value| functions::typos::find(value, &mut warnings));
        warnings.into_iter().collect()
    }

    pub fn metadata(&self) -> &Map {
        &self.metadata
    }

    /// The topology for any inputs: what depends on one is unknown.
    pub fn outline(&self) -> &Topology {
        &self.outline
    }

    pub fn topology(&self, inputs: Map) -> Result<Topology> {
        let problems = Problems::default();
        let inputs = parameters::bind_inputs(
            &self.inputs,
            self.with_secrets_marked(inputs),
            &self.data_types,
            &problems,
        );
        // Binding adds the defaults of data types.
        let topology = resolve::resolve(&self.written, self.with_secrets_marked(inputs), &problems);
        problems.finish().map(|()| topology)
    }
}
