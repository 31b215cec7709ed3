//! The schedules that a blueprint gives each of its deployments.

use super::NewSchedule;
use crate::calendar::Timing;
use crate::executor::Deployment;
use crate::manager::Schedules;
use crate::manager::arguments::already_typed;
use crate::manager::executions::starting::Start;
use crate::model::{Error, Key, Map, Result, Value};
use crate::store::Schedule;

impl Schedules<'_> {
    pub(in crate::manager) fn default_schedules(
        &self,
        deployment: &Deployment,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<Schedule>> {
        let (mut schedules, mut errors) = (Vec::new(), Vec::new());
        for (name, written) in deployment
            .topology
            .deployment_settings
            .default_schedules
            .iter()
            .filter(|(name, _)| is_wanted(&name.text))
        {
            match self.default_schedule(deployment, name, written) {
                Ok(schedule) => schedules.push(schedule),
                Err(error) => errors.push(
                    error
                        .within(format!("the schedule `{}`", name.text))
                        .at(name.span.as_ref(), "this schedule"),
                ),
            }
        }
        Error::all(errors).map(|()| schedules)
    }

    fn default_schedule(&self, deployment: &Deployment, name: &Key, written: &Value) -> Result<Schedule> {
        let argument = |key| written.get("execution_arguments")?.get(key);
        let is_set = |value: Option<&Value>| value.and_then(Value::as_bool).unwrap_or(false);
        if is_set(argument("is_dry_run")) {
            return Err(Error::new("`is_dry_run` is not supported"));
        }
        let local_times = deployment.topology.deployment_settings.schedule_times.get(&name.text);
        let time = |key| text(local_times?.get(key));
        let weekdays = written.get("weekdays").into_iter().flat_map(Value::children);
        let parameters = self.workflow_parameters(deployment, written)?;
        let new = NewSchedule {
            name: name.text.clone(),
            start: Start {
                workflow_id: text(written.get("workflow")).unwrap_or_default(),
                parameters: already_typed(&parameters),
                allow_custom_parameters: is_set(argument("allow_custom_parameters")),
                force: is_set(argument("force")),
                ..Start::default()
            },
            timing: Timing {
                since: time("since"),
                until: time("until"),
                zone: time("timezone"),
                recurrence: text(written.get("recurrence")),
                weekdays: weekdays.filter_map(|day| text(Some(day))).collect(),
                count: number(written, "count")?,
                ..Timing::default()
            },
            slip: number(written, "slip")?.unwrap_or(0),
            stop_on_fail: is_set(written.get("stop_after_fail")),
            replaces: false,
        };
        let mut schedule = self.draft_schedule(deployment, &new)?;
        // A blueprint must not stop working on the day that one of its schedules ends.
        if schedule.next.is_none() {
            (self.home.warn)(schedule.never_runs().message());
        }
        if argument("wait_after_fail").is_some() {
            (self.home.warn)(&format!(
                "`wait_after_fail` of the schedule `{}` has no effect: running operations always finish",
                name.text
            ));
        }
        if written.get("default_enabled").and_then(Value::as_bool) == Some(false) {
            schedule.disable();
        }
        Ok(schedule)
    }

    fn workflow_parameters(&self, deployment: &Deployment, schedule: &Value) -> Result<Map> {
        let Some(written) = schedule.get("workflow_parameters").filter(|value| !value.is_null()) else {
            return Ok(Map::new());
        };
        let value = self.deployments().evaluate_ahead(deployment, written)?;
        let problem = match value.as_map() {
            Some(parameters) if value.is_known() => {
                return Ok(parameters
                    .clone()
                    .into_iter()
                    .map(|(name, part)| (name, part.with_mark(value.mark())))
                    .collect());
            }
            _ if !value.is_known() => "depend on what only a run can tell".to_owned(),
            _ => format!("must be a map, but are {}", value.kind()),
        };
        Err(Error::new(format!("the `workflow_parameters` {problem}")).at(written.span.as_ref(), "these"))
    }
}

fn text(value: Option<&Value>) -> Option<String> {
    value?.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

fn number(schedule: &Value, key: &str) -> Result<Option<u32>> {
    let number = schedule.get(key).and_then(Value::as_i64).map(u32::try_from).transpose();
    number.map_err(|_| Error::new(format!("`{key}` must be between 0 and {}", u32::MAX)))
}
