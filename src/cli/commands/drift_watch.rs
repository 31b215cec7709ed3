//! `kedge drift watch`: a schedule of the workflow `check_drift`.

use clap::{ArgGroup, Args};

use crate::calendar::Timing;
use crate::cli::output::Output;
use crate::cli::{client, schedule_view};
use crate::client::calls::schedules::CREATE;
use crate::manager::{NewSchedule, Start};
use crate::model::Result;

#[derive(Args)]
#[command(group(ArgGroup::new("when").required(true).args(["every", "cron"])))]
pub struct Watch {
    deployment_id: String,
    /// Check now, and then this often: `5s`, `30m`, `2h`, `1d`
    #[arg(long, value_name = "PERIOD")]
    every: Option<String>,
    /// Check at these times: five cron fields, or six with seconds first
    #[arg(long, value_name = "EXPRESSION")]
    cron: Option<String>,
    /// The time zone, such as Europe/Berlin [default: this machine's]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Put right what a check finds
    #[arg(long)]
    remediate: bool,
    /// The schedule's name; one that has it already is replaced
    #[arg(short = 'n', long, value_name = "NAME", default_value = "drift-watch")]
    schedule_name: String,
}

impl Watch {
    pub fn run(self, output: &Output) -> Result<()> {
        let client = client(output)?;
        let new = NewSchedule {
            name: self.schedule_name,
            start: Start::drift_check(self.remediate),
            timing: Timing {
                recurrence: self.every,
                cron: self.cron,
                zone: client.zone(self.tz)?,
                ..Timing::default()
            },
            slip: 0,
            stop_on_fail: false,
            replaces: true,
        };
        client
            .call(&CREATE, (self.deployment_id, new))
            .map(|created| schedule_view::done(output, "Created", created))
    }
}
