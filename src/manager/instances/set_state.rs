//! Declaring an instance's state by hand, for what was installed by something other than kedge.

use crate::manager::Instances;
use crate::model::{Error, InstanceState, Result};
use crate::plugin::abilities;

impl Instances<'_> {
    /// Runs no operation, and leaves the runtime properties as they are.
    pub fn set_state(&self, instance_id: &str, state: InstanceState) -> Result<()> {
        let (stored, instance) = self.get(instance_id)?;
        let _lock = self.locks().lock(&stored)?;
        let deployment = self.deployments().reload(&stored)?;
        let node = self.node(&deployment, &instance.node_id)?;
        // Later runs need what an install notes about these: the source, the values and the engine.
        if abilities(node).holds_state || abilities(node).is_engine {
            return Err(Error::new(format!(
                "`{}` is a Terraform node, whose state only a workflow sets",
                node.id
            ))
            .help("to take over a Module's resources, run `kedge state push`, and then `install`"));
        }
        self.audited("node_instance.update", format!("{}/{instance_id} (state {state})", stored.id))
            .declare_instance_state(stored.key, &instance.id, state)
    }
}
