//! `kedge tokens`.

use clap::Subcommand;

use crate::api::access::{CreatedToken, Token};
use crate::cli::listing::{self, ListOptions};
use crate::cli::manager;
use crate::cli::output::{Output, check_delivered, eprint_line, print_line};
use crate::model::{Error, Result, Role};

#[derive(Subcommand)]
pub enum Command {
    /// Make a token, and print its value this once
    Create {
        /// The author of what is done with it
        name: String,
        #[arg(long, value_parser = Role::NAMES)]
        role: String,
        /// A `worker_tag` that a worker's token may serve; may repeat [default: those that it first serves]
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
        let manager = manager()?;
        match self {
            Self::Create { name, role, tag, expires } => {
                let role = Role::named(&role).ok_or_else(|| Error::not_found("role", &role, &Role::NAMES))?;
                let (token, value) = manager.tokens().create(&name, role, &tag, expires.as_deref())?;
                if output.json {
                    output.object(CreatedToken { token: token.into(), value });
                } else {
                    if !output.quiet {
                        eprint_line(&format!("Created the token {name}. Its value is shown only now:"));
                    }
                    print_line(&value);
                }
                if let Err(error) = check_delivered() {
                    manager.tokens().withdraw(&name)?;
                    return Err(error.within(format!("the token `{name}` is not kept")));
                }
            }
            Self::List(options) => {
                let rows = manager.tokens().list()?.into_iter().map(Token::from);
                let columns = ["name", "role", "tags", "status", "expires_at", "created_by", "created_at"];
                listing::print(output, &options, "tokens", &columns, rows)?;
            }
            Self::Revoke { name } => output
                .done(Token::from(manager.tokens().revoke(&name)?), &format!("Revoked the token {name}.")),
        }
        Ok(())
    }
}
