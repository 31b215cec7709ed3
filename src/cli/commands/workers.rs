//! `kedge worker` and `kedge workers`.

use std::path::PathBuf;

use clap::{Args, Subcommand};

use crate::cli::connecting::local_home;
use crate::cli::listing::{self, ListOptions};
use crate::cli::output::{Output, log_line};
use crate::cli::{client, signals};
use crate::client::Connection;
use crate::client::calls::access::WORKERS;
use crate::model::{Error, Result, check_id};
use crate::worker::{self, ServerClient};

#[derive(Args)]
#[command(
    after_help = "KEDGE_TOKEN holds a token with the role `worker`, and `temporal` in this home's config.yaml says where Temporal is."
)]
pub struct Work {
    /// The URL of `kedge serve`
    #[arg(long, value_name = "URL")]
    server: String,
    /// Run the operations of nodes with this `worker_tag`; may repeat
    #[arg(long, required = true, num_args = 1..)]
    tag: Vec<String>,
    /// Trust the server by the certificates in this PEM file, in place of the system's
    #[arg(long, value_name = "FILE")]
    ca_cert: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the workers that the server has heard from, with their tags and load
    List(ListOptions),
}

impl Work {
    pub fn run(self) -> Result<()> {
        self.tag.iter().try_for_each(|tag| check_id("worker tag", tag))?;
        let token =
            std::env::var("KEDGE_TOKEN").ok().filter(|token| !token.trim().is_empty()).ok_or_else(|| {
                Error::new("KEDGE_TOKEN is not set")
                    .help("make a token on the server: kedge tokens create NAME --role worker --tag TAG")
            })?;
        let client =
            ServerClient(Connection::new("`--server`", &self.server, &token, self.ca_cert.as_deref())?);
        let tags: indexmap::IndexSet<String> = self.tag.into_iter().collect();
        worker::work(
            local_home()?.for_a_worker()?,
            client,
            tags.into_iter().collect(),
            signals::counted()?,
            log_line,
        )
    }
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        let Self::List(options) = self;
        let rows = client(output)?.call(&WORKERS, ())?;
        listing::print(
            output,
            &options,
            "workers",
            &["name", "host", "status", "tags", "running", "capacity", "last_seen"],
            rows,
        )
    }
}
