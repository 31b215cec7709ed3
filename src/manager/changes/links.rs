//! Which links between instances a new definition adds, changes or takes away.

use indexmap::IndexMap;

use crate::blueprint::Relationship;
use crate::executor::Deployment;
use crate::model::{InstanceState, without_marks};
use crate::workflow::{LinkChanges, LinkId};

/// Compares only the links whose source is started and stays. Other instances see to their own links.
pub(super) fn changes(current: &Deployment, merged: &Deployment) -> LinkChanges {
    let (before, after) = (links(current, merged), links(merged, merged));
    let mut changes =
        LinkChanges { archive: Some(current.stored.details.archive.clone()), ..LinkChanges::default() };
    for (id, new) in &after {
        match before.get(id) {
            None => changes.added.insert(id.clone()),
            Some(old) => {
                let [old, new] = [old, new].map(|link| without_marks(serde_json::json!(link)));
                old != new && changes.changed.insert(id.clone())
            }
        };
    }
    let is_established =
        |id: &LinkId| current.instance(&id.target).is_some_and(|target| target.state.is_live());
    let removed = before.into_iter().filter(|(id, _)| !after.contains_key(id) && is_established(id));
    changes.removed = removed.map(|(id, relationship)| (id, relationship.clone())).collect();
    changes
}

fn links<'a>(deployment: &'a Deployment, merged: &Deployment) -> IndexMap<LinkId, &'a Relationship> {
    let stays = |id: &str| {
        merged.instance(id).is_some_and(|source| source.state == InstanceState::Started && !source.is_removed)
    };
    let sources = deployment.instances.iter().filter(|source| stays(&source.id));
    let links = sources.flat_map(|source| {
        source.links.iter().map(move |link| {
            let relationship = &deployment.topology.nodes[&source.node_id].relationships[link.relationship];
            (LinkId::new(&source.id, relationship, &link.target_id), relationship)
        })
    });
    links.collect()
}
