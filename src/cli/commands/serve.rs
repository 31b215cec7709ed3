//! `kedge serve`.

use clap::Args;
use jiff::Timestamp;

use crate::cli::manager;
use crate::cli::output::{eprint_line, printable, time};
use crate::model::Result;
use crate::server;

#[derive(Args)]
pub struct Serve {
    /// Where to answer HTTP; port 0 takes any free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8680")]
    listen: String,
}

impl Serve {
    pub fn run(self) -> Result<()> {
        server::serve(&manager()?, &self.listen, |line| {
            eprint_line(&format!("{} {}", time(Timestamp::now()), printable(line)));
        })
    }
}
