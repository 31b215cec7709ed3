//! `kedge tokens`.

use clap::Subcommand;

use crate::cli::client;
use crate::cli::listing::{self, ListOptions};
use crate::cli::output::{Output, cell, check_delivered, eprint_line, print_line};
use crate::client::calls::access::{CREATE_TOKEN, REVOKE_TOKEN, TOKENS, WITHDRAW_TOKEN};
use crate::manager::NewToken;
use crate::model::{Error, Result, Role};

#[derive(Subcommand)]
pub enum Command {
    /// Make a token, and print its value this once
    Create {
        /// The author of what is done with it
        name: String,
        #[arg(long, value_parser = Role::NAMES)]
        role: String,
        /// Limit it to the deployments that match, such as `team-a-*`; may repeat [default: all]
        #[arg(long, value_name = "GLOB")]
        deployments: Vec<String>,
        /// Limit it to the secrets that match; may repeat [default: all, or none with --deployments]
        #[arg(long, value_name = "GLOB")]
        secrets: Vec<String>,
        /// A `worker_tag` that a worker serves, or on which a scoped operator runs its own code; may repeat
        #[arg(long)]
        tag: Vec<String>,
        /// `YYYY-MM-DD HH:MM`, or a time from now such as `+90d` [default: never]
        #[arg(long, value_name = "TIME")]
        expires: Option<String>,
    },
    /// List tokens, without their values
    List(ListOptions),
    /// End a token, and its logins to the console
    #[command(alias = "delete")]
    Revoke { name: String },
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        let client = client(output)?;
        match self {
            Self::Create { name, role, deployments, secrets, tag: tags, expires } => {
                let role = Role::named(&role).ok_or_else(|| Error::not_found("role", &role, &Role::NAMES))?;
                let zone = client.zone(None)?;
                let new = NewToken { name: name.clone(), role, deployments, secrets, tags, expires, zone };
                let created = client.call(&CREATE_TOKEN, new)?;
                let value = cell(&created.get("value"));
                if output.json {
                    output.row(&created);
                } else {
                    if !output.quiet {
                        eprint_line(&format!("Created the token {name}. Its value is shown only now:"));
                    }
                    print_line(&value);
                }
                if let Err(error) = check_delivered() {
                    client.call(&WITHDRAW_TOKEN, value)?;
                    return Err(error.within(format!("the token `{name}` is not kept")));
                }
            }
            Self::List(options) => {
                let rows = client.call(&TOKENS, ())?;
                let mut columns =
                    vec!["name", "role", "tags", "status", "expires_at", "created_by", "created_at"];
                if rows.iter().any(|row| !row.get("deployments").is_null()) {
                    columns.splice(2..2, ["deployments", "secrets"]);
                }
                listing::print(output, &options, "tokens", &columns, rows)?;
            }
            Self::Revoke { name } => {
                output.done(client.call(&REVOKE_TOKEN, name.clone())?, &format!("Revoked the token {name}."))
            }
        }
        Ok(())
    }
}
