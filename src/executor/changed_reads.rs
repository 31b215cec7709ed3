//! Which of the values that a node reads from other nodes a plan changes, so that it can name them as causes.

use super::plan_context::PlanScope;
use super::{StoredRuntime, View};
use crate::blueprint::{self, Call, python};
use crate::model::{ChangedRead, Data, Reveal, Value, listing};
use crate::plugin;

/// `runtime` is that of the operation that `scope` plans.
pub(super) fn changed_reads(scope: &PlanScope, runtime: &StoredRuntime) -> Vec<ChangedRead> {
    let (deployment, mut found) = (runtime.deployment, Vec::new());
    let own = deployment.reference(scope.own);
    for (variable, written) in plugin::written_variables(deployment.node(scope.own)) {
        for read in reads_in(written) {
            let alone = scope.fresh();
            let evaluated = |view| {
                blueprint::evaluate(
                    read,
                    &deployment.topology,
                    Some(&own),
                    &StoredRuntime { view, ..*runtime },
                )
                .ok()
            };
            let after = evaluated(View::Planned(&alone));
            let nodes: Vec<String> = alone
                .awaited()
                .into_iter()
                .map(|other| deployment.instances[other].node_id.clone())
                .collect();
            if !nodes.is_empty() && after != evaluated(View::Now) {
                let is_known = after.is_some_and(|value| value.is_known());
                found.push(ChangedRead {
                    variable: variable.clone(),
                    what: described(read, &nodes),
                    is_known,
                });
            }
        }
    }
    found
}

/// Returns the outermost calls that read an attribute or a secret.
fn reads_in(value: &Value) -> Vec<&Value> {
    match Call::of(value) {
        Some(call) if call.function.reads_node() || call.name == "get_secret" => vec![value],
        _ => value.children().flat_map(reads_in).collect(),
    }
}

fn described(read: &Value, nodes: &[String]) -> String {
    let step = |step: &Value| match (&step.data, Reveal::Public.placeholder(step)) {
        (_, Some(placeholder)) => placeholder.to_owned(),
        (Data::Map(_), _) => "*".to_owned(),
        _ => python::text(step),
    };
    let call = Call::of(read);
    let steps: Vec<String> = call.iter().flat_map(Call::arguments).map(step).collect();
    let what = match &steps[..] {
        [key, ..] if call.is_some_and(|call| !call.function.reads_node()) => match key.as_str() {
            "*" => "a secret".to_owned(),
            key => format!("the secret `{key}`"),
        },
        [_, outputs, name, ..] if outputs == "outputs" => format!("the output `{name}`"),
        _ => format!("the attribute `{}`", steps.get(1..).unwrap_or_default().join(".")),
    };
    format!("{what} of {}", listing(nodes.iter().collect::<indexmap::IndexSet<_>>()))
}
