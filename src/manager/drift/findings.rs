//! What the operations of a drift check have found out about one instance.

use crate::executor::{Answered, Deployment};
use crate::model::{Answer, Cause, Deviation, Drift, Error, NodeDrift, Value};
use crate::workflow::End;

/// `answers` are those of the instance and of its relationships, and there is at least one.
pub fn of(deployment: &Deployment, answers: &[Answered]) -> NodeDrift {
    let instance = &deployment.instances[answers[0].instance];
    let drifts = |answered: &Answered| match &answered.result {
        Ok(Answer::Drift(changes) | Answer::PartialDrift(changes, _)) => changes.clone(),
        Ok(Answer::Returned(found)) if found.is_truthy() => {
            let address = match answered.link {
                None => instance.id.clone(),
                Some((target, End::Source)) => {
                    format!("{}->{}", instance.id, deployment.instances[target].id)
                }
                Some((target, End::Target)) => {
                    format!("{}<-{}", deployment.instances[target].id, instance.id)
                }
            };
            vec![of_script(address, found)]
        }
        _ => Vec::new(),
    };
    let errors = answers.iter().filter_map(|answered| answered.result.as_ref().err().cloned());
    let partly_checked = answers.iter().find_map(|answered| match &answered.result {
        Ok(Answer::PartialDrift(_, why)) => Some(why.clone()),
        _ => None,
    });
    NodeDrift {
        partly_checked,
        error: Error::all(errors).err().map(|error| error.to_string()),
        changes: answers.iter().flat_map(drifts).collect(),
        ..NodeDrift::new(&instance.node_id, &instance.id)
    }
}

fn of_script(address: String, found: &Value) -> Drift {
    let result = Deviation { path: "result".to_owned(), expected: Value::null(), actual: found.clone() };
    Drift { attributes: vec![result], ..Drift::new(address, Cause::Outside, vec!["update".to_owned()]) }
}
