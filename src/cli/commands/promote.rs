//! `kedge promote`.

use clap::Args;

use crate::cli::options::Inputs;
use crate::cli::output::Output;
use crate::cli::running::ChangeOptions;
use crate::cli::{arguments, client};
use crate::client::calls::runs::Work;
use crate::manager::UpdateRequest;
use crate::model::Result;

#[derive(Args)]
#[command(mut_arg("rollback_on_failure", |flag| flag.hide(true).conflicts_with("to")))]
pub struct Promote {
    /// The deployment whose blueprint and sources are taken
    from: String,
    /// The deployment that the plan is for; it keeps its own inputs
    to: String,
    #[command(flatten)]
    inputs: Inputs,
    /// Uninstall removed nodes last, instead of first
    #[arg(long)]
    install_first: bool,
    #[command(flatten)]
    run: ChangeOptions,
}

impl Promote {
    pub fn run(self, output: &Output) -> Result<()> {
        let inputs = arguments::read("-i", &self.inputs.inputs)?;
        let request = UpdateRequest { inputs, install_first: self.install_first, ..UpdateRequest::default() };
        let work = Work::Promote { from: self.from, to: self.to, request: Box::new(request) };
        self.run.following.plan(&client(output)?, work, self.run.start()?, output).map(drop)
    }
}
