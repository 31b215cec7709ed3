//! Saved plans.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{Table, rows};
use crate::api::plans::Plan;
use crate::api::{Row, ToRow};
use crate::client::{Call, Caller};
use crate::manager::{PlanStatus, PlanVerdict, PlannedNode, StoredPlan};
use crate::model::Result;
use crate::model::Role::{Operator, Viewer};
use crate::text::plan::View;

pub const ALL: Table = &[&LIST, &SHOW, &ENGINE_PLAN, &DECIDE];

#[derive(Serialize, Deserialize)]
pub struct ShownPlan {
    pub id: String,
    pub status: PlanStatus,
    pub has_changes: bool,
    pub form: PlanForm,
}

#[derive(Serialize, Deserialize)]
pub enum PlanForm {
    Json(Row),
    Text { view: View, requires_approval: bool, needs_force: bool },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Show {
    pub id: String,
    pub node: Option<String>,
    pub as_json: bool,
}

pub const LIST: Call<Option<String>, Vec<Row>> = Call::reads("plans.list", Viewer, |caller, id| {
    Ok(rows(caller.plans().list(id.as_deref())?.iter().map(|plan| Plan::new(plan, caller.reveal))))
});

pub const SHOW: Call<Show, ShownPlan> =
    Call::reads("plans.show", Viewer, |caller, Show { id, node, as_json }| {
        let plan = caller.plans().get(&id)?;
        let only = node.map(|name| caller.plans().node(&plan, &name)).transpose()?;
        ShownPlan::new(caller, &plan, only, as_json)
    });

/// Takes the plan and a node.
pub const ENGINE_PLAN: Call<(String, String), Json> =
    Call::reads("plans.engine-plan", Operator, |caller, (id, node)| {
        let plans = caller.plans();
        Ok(plans.engine_plan(plans.node(&plans.get(&id)?, &node)?)?.to_json(caller.reveal))
    });

/// Takes the plan, the verdict and a comment.
pub const DECIDE: Call<(String, PlanVerdict, Option<String>), Row> =
    Call::changes("plans.decide", Operator, |caller, (id, verdict, comment)| {
        Ok(Plan::new(&caller.plans().decide(&id, verdict, comment)?, caller.reveal).to_row())
    });

impl ShownPlan {
    /// With `only`, the text has the diff of that node alone.
    pub(super) fn new(
        caller: &Caller,
        plan: &StoredPlan,
        only: Option<&PlannedNode>,
        as_json: bool,
    ) -> Result<Self> {
        let form = match as_json {
            true => PlanForm::Json(Plan::new(plan, caller.reveal).to_row()),
            false => PlanForm::Text {
                view: caller.plans().view(plan, only, caller.reveal)?,
                requires_approval: caller.deployments().get(&plan.deployment_id)?.details.require_approval,
                needs_force: caller.plans().needs_force(plan)?,
            },
        };
        Ok(Self { id: plan.id.clone(), status: plan.status, has_changes: plan.details.has_changes(), form })
    }
}
