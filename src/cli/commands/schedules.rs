//! `kedge deployments schedule`.

use clap::{Args, Subcommand};
use jiff::Timestamp;
use serde_json::json;

use crate::calendar::{self, Moment, Timing};
use crate::cli::listing::{self, ListOptions};
use crate::cli::output::Output;
use crate::cli::{arguments, schedule_view};
use crate::client::Client;
use crate::client::calls::schedules::{
    CREATE, DELETE, ENABLE, FindSchedules, GET, LIST, Named, SUMMARY, UPDATE,
};
use crate::manager::{NewSchedule, ScheduleChange, Start};
use crate::model::{Error, Result};

#[derive(Subcommand)]
pub enum Command {
    /// Run a workflow later, once or again and again
    Create(Create),
    /// List schedules
    List(List),
    /// Show a schedule, its last run and its next ones
    Get {
        #[command(flatten)]
        which: Which,
        /// How many of the next occurrences to show
        #[arg(long, value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u16).range(..=1000))]
        preview: u16,
    },
    /// Change when a schedule runs; what is not given stays
    Update {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        when: When,
        /// Keep the schedule enabled when a run fails
        #[arg(long, conflicts_with = "stop_on_fail")]
        continue_on_fail: bool,
    },
    /// Let a disabled schedule run again, from its next occurrence
    Enable(Which),
    /// Keep a schedule from running
    Disable(Which),
    /// Delete a schedule
    Delete(Which),
    /// Count the schedules that share each value of a field
    Summary {
        #[arg(value_parser = ["deployment_id", "workflow_id", "tenant_name", "visibility"])]
        target_field: String,
        /// There is one tenant
        #[arg(short, long, hide = true)]
        all_tenants: bool,
    },
}

#[derive(Args)]
pub struct Which {
    deployment_id: String,
    /// The schedule's name
    schedule_id: String,
}

#[derive(Args)]
#[command(mut_arg("since", |since| since.required(true)))]
pub struct Create {
    deployment_id: String,
    /// See `kedge workflows list`
    workflow_id: String,
    /// [default: the workflow's]
    #[arg(short = 'n', long, value_name = "NAME")]
    schedule_name: Option<String>,
    #[command(flatten)]
    when: When,
    /// The workflow's parameters, as `k=v`, `k=v;k=v`, JSON, YAML, a file or a folder; may repeat
    #[arg(short, long, value_name = "PARAMETERS")]
    parameters: Vec<String>,
    /// Accept parameters that the workflow does not declare
    #[arg(long)]
    allow_custom_parameters: bool,
    /// Go on despite untracked resources, or uninstall what other deployments use
    #[arg(short, long)]
    force: bool,
    /// Refused
    #[arg(long, hide = true)]
    dry_run: bool,
    /// Refused
    #[arg(long, hide = true)]
    wait_after_fail: Option<u32>,
}

#[derive(Args)]
pub struct When {
    /// The start: `YYYY-MM-DD HH:MM`, `HH:MM` today, or from now, as in `+1day+10min`
    #[arg(short, long, value_name = "TIME")]
    since: Option<String>,
    /// No occurrence is later than this; `never` takes an end away
    #[arg(short, long, value_name = "TIME")]
    until: Option<String>,
    /// The zone of the times and of the rule, such as Europe/Berlin [default: this machine's]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// How often: a number and `sec`, `min`, `h`, `d`, `w`, `mo` or `y`
    #[arg(short, long, value_name = "PERIOD")]
    recurrence: Option<String>,
    /// The most runs
    #[arg(short, long, value_name = "N")]
    count: Option<u32>,
    /// Only on these days, as in `mo,we`; `1su` is a month's first Sunday, `l-fr` its last Friday
    #[arg(long, value_name = "DAYS", value_delimiter = ',')]
    weekdays: Vec<String>,
    /// An iCalendar rule, such as `RRULE:FREQ=DAILY;INTERVAL=3`
    #[arg(long, value_name = "RULE")]
    rrule: Option<String>,
    /// Five cron fields, or six with seconds first
    #[arg(long, value_name = "EXPRESSION")]
    cron: Option<String>,
    /// Drop an occurrence that cannot start within this many minutes; 0 drops none
    #[arg(long, value_name = "MINUTES")]
    slip: Option<u32>,
    /// Disable the schedule when a run fails
    #[arg(long)]
    stop_on_fail: bool,
}

#[derive(Args)]
pub struct List {
    /// Only those of this deployment
    deployment_id: Option<String>,
    /// Only those with an occurrence at or after this time
    #[arg(short, long, value_name = "TIME")]
    since: Option<String>,
    /// Only those with an occurrence at or before this time
    #[arg(short, long, value_name = "TIME")]
    until: Option<String>,
    /// The zone of those times [default: this machine's]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// There is one tenant
    #[arg(short, long, hide = true)]
    all_tenants: bool,
    #[command(flatten)]
    options: ListOptions,
}

impl Command {
    pub fn run(self, client: &Client, output: &Output) -> Result<()> {
        let (verb, changed) = match self {
            Self::Create(create) => return create.run(client, output),
            Self::List(list) => return list.run(client, output),
            Self::Summary { target_field, .. } => {
                let rows = client.call(&SUMMARY, target_field.clone())?;
                let columns = [&target_field, "recurrence", "execution_schedules"];
                return listing::print(output, &ListOptions::default(), "schedules", &columns, rows);
            }
            Self::Get { which, preview } => {
                let (mut shown, upcoming) = client.call(&GET, (which.into(), preview))?;
                if !output.json {
                    shown["all_next_occurrences"] = (1..).map(|n: u16| n.to_string()).zip(upcoming).collect();
                }
                output.object(shown);
                return Ok(());
            }
            Self::Delete(Which { deployment_id, schedule_id }) => {
                client.call(&DELETE, (deployment_id.clone(), schedule_id.clone()))?;
                let sentence = format!("Deleted the schedule {schedule_id} of {deployment_id}.");
                output.done(json!({"id": schedule_id, "deployment_id": deployment_id}), &sentence);
                return Ok(());
            }
            Self::Update { which, when, continue_on_fail } => {
                let stop_on_fail = (when.stop_on_fail || continue_on_fail).then_some(when.stop_on_fail);
                let change = ScheduleChange { slip: when.slip, stop_on_fail, timing: when.timing() };
                ("Updated", client.call(&UPDATE, (which.into(), change))?)
            }
            Self::Enable(which) => ("Enabled", client.call(&ENABLE, (which.into(), true))?),
            Self::Disable(which) => ("Disabled", client.call(&ENABLE, (which.into(), false))?),
        };
        schedule_view::done(output, verb, changed);
        Ok(())
    }
}

impl From<Which> for Named {
    fn from(Which { deployment_id, schedule_id }: Which) -> Self {
        (deployment_id, schedule_id)
    }
}

impl When {
    fn timing(self) -> Timing {
        let Self { since, until, tz, recurrence, count, weekdays, rrule, cron, .. } = self;
        Timing { since, until, zone: tz, recurrence, weekdays, rrule, cron, count }
    }
}

impl Create {
    fn run(self, client: &Client, output: &Output) -> Result<()> {
        if self.dry_run {
            return Err(Error::new("a schedule does not support `--dry-run`"));
        }
        if self.wait_after_fail.is_some() {
            return Err(Error::new("a schedule does not support `--wait-after-fail`")
                .help("leave it out: after a failure, the operations that are running always finish"));
        }
        let new = NewSchedule {
            name: self.schedule_name.unwrap_or_else(|| self.workflow_id.clone()),
            start: Start {
                workflow_id: self.workflow_id,
                parameters: arguments::read("-p", &self.parameters)?,
                allow_custom_parameters: self.allow_custom_parameters,
                force: self.force,
                ..Start::default()
            },
            slip: self.when.slip.unwrap_or(0),
            stop_on_fail: self.when.stop_on_fail,
            timing: When { tz: client.zone(self.when.tz)?, ..self.when }.timing(),
            replaces: false,
        };
        client
            .call(&CREATE, (self.deployment_id, new))
            .map(|created| schedule_view::done(output, "Created", created))
    }
}

impl List {
    fn run(self, client: &Client, output: &Output) -> Result<()> {
        let zone = calendar::zone(self.tz.as_deref())?;
        let read = |text: String| Moment::read(&text, &zone, Timestamp::now()).map(|moment| moment.at);
        let (since, until) = (self.since.map(read).transpose()?, self.until.map(read).transpose()?);
        let rows = client.call(&LIST, FindSchedules { deployment_id: self.deployment_id, since, until })?;
        listing::print(output, &self.options, "schedules", schedule_view::COLUMNS, rows)
    }
}
