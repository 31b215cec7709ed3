//! `kedge events`.

use std::time::Duration;

use clap::{Args, Subcommand};
use jiff::{Timestamp, tz::TimeZone};

use crate::cli::listing::Page;
use crate::cli::output::{Output, print_line};
use crate::cli::running::EventOptions;
use crate::cli::{client, events};
use crate::client::calls::executions::EVENTS;
use crate::model::{Event, Result};
use crate::text::read_time;

const TAIL_POLL: Duration = Duration::from_millis(200);

#[derive(Subcommand)]
pub enum Command {
    /// Print an execution's events, one on a line
    List(List),
}

#[derive(Args)]
pub struct List {
    #[arg(required_unless_present = "execution")]
    execution_id: Option<String>,
    /// The execution, as older `cfy` scripts name it
    #[arg(short, long = "execution-id", conflicts_with = "execution_id", hide = true)]
    execution: Option<String>,
    /// Keep printing until the execution ends
    #[arg(long)]
    tail: bool,
    /// Only those at or after this time, in UTC unless it says otherwise
    #[arg(long, value_name = "TIME", value_parser = moment)]
    from: Option<Timestamp>,
    /// Only those at or before this time
    #[arg(long, value_name = "TIME", value_parser = moment)]
    to: Option<Timestamp>,
    /// Only those at least this old, such as `2 hours`
    #[arg(long, value_name = "AGE", value_parser = ago, conflicts_with = "to")]
    before: Option<Timestamp>,
    /// Only those of this node or node instance
    #[arg(long)]
    node: Option<String>,
    /// Only those of this operation, by its full or its last name
    #[arg(long)]
    operation: Option<String>,
    #[command(flatten)]
    shown: EventOptions,
    #[command(flatten)]
    page: Page,
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        let Self::List(list) = self;
        let client = client(output)?;
        let id = list.execution_id.as_ref().or(list.execution.as_ref()).map_or("", String::as_str);
        let (mut read, mut matched) = (0, 0);
        loop {
            let (execution, new) = client.call(&EVENTS, (id.to_owned(), read))?;
            let running = list.tail && execution.status.is_active();
            for event in new {
                read += 1;
                if !list.selects(&event) {
                    continue;
                }
                if list.page.includes(matched) {
                    print_line(&match output.json || list.shown.json_output {
                        true => events::to_json(&execution, &event),
                        false => events::to_text(&execution, &event),
                    });
                }
                matched += 1;
            }
            if !running {
                return Ok(());
            }
            std::thread::sleep(TAIL_POLL);
        }
    }
}

impl List {
    fn selects(&self, event: &Event) -> bool {
        !(self.shown.no_logs && events::is_log(event))
            && self.from.is_none_or(|from| event.at >= from)
            && self.to.or(self.before).is_none_or(|to| event.at <= to)
            && self.node.as_ref().is_none_or(|name| events::is_of_node(event, name))
            && self.operation.as_ref().is_none_or(|name| events::is_of_operation(event, name))
    }
}

fn moment(text: &str) -> Result<Timestamp, String> {
    read_time(text).ok_or_else(|| "write a time as `2026-01-31 14:00`".to_owned())
}

fn ago(text: &str) -> Result<Timestamp, String> {
    let then = text
        .trim_end_matches(" ago")
        .parse::<jiff::Span>()
        .and_then(|age| Timestamp::now().to_zoned_datetime(TimeZone::UTC).checked_sub(age));
    then.map(|then| then.timestamp()).map_err(|_| "write an age as `2 hours` or `3 days`".to_owned())
}
