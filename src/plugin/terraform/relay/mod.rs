//! The relay between an engine and a provider: this binary, started by the engine in the provider's place.
//!
//! Most of an engine command goes into starting large providers, and into building and parsing the schemas of all
//! their types. The relay answers for the schema from a cache, with only the types in use. It starts the real
//! provider when another call needs it, and passes that call on as bytes.
//!
//! The engine starts one relay for each connection, so no two of them share a provider process. Whatever keeps a
//! relay from being sure does so before it has told the engine where to connect. It then becomes the provider itself.

mod cache;
mod calls;
mod filter;
mod listener;
mod placing;
mod provider;

use std::convert::identity;
use std::env;
use std::fs;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::time::Duration;

use rustix::process::getppid;
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{SignalKind, signal};

use super::config::TypesInUse;
use cache::Cache;
use calls::Relay;
pub use placing::{Package, Relays, take_away};
use provider::{Provider, SOCKET_FOLDER};

/// How the name of every provider's program begins.
pub const PROGRAM_PREFIX: &str = "terraform-provider";
/// Where the link that the engine runs leads, these name the real provider and hold the `Settings`.
const PROVIDER_LINK: &str = "provider";
const SETTINGS_FILE: &str = "relay.json";
const ENGINE_POLL: Duration = Duration::from_millis(100);

#[derive(Serialize, Deserialize)]
struct Settings {
    /// The folder with the schemas of this provider package.
    cache: PathBuf,
    /// None if they are not known, so that the engine must get every schema.
    types: Option<TypesInUse>,
    /// The variables that the engine was given for the sake of relays, and that no provider is to inherit.
    own_variables: Vec<String>,
}

/// Whether this process was started under the name of a provider.
pub fn is_meant() -> bool {
    let name = own_path().file_name().map(|name| name.to_string_lossy().into_owned());
    name.is_some_and(|name| name.starts_with(PROGRAM_PREFIX))
}

pub fn run() -> ExitCode {
    let (own, arguments) =
        (fs::read_link(own_path()).unwrap_or_default(), Vec::from_iter(env::args_os().skip(1)));
    let program = fs::read_link(own.with_file_name(PROVIDER_LINK)).unwrap_or_default();
    let settings = fs::read(own.with_file_name(SETTINGS_FILE));
    let settings = settings.and_then(|json| Ok(serde_json::from_slice::<Settings>(&json)?));
    let own_variables = settings.as_ref().map(|settings| settings.own_variables.clone()).unwrap_or_default();
    let command = || {
        let mut command = Command::new(&program);
        own_variables.iter().for_each(|name| _ = command.env_remove(name));
        command
    };
    if arguments.is_empty() {
        match settings.and_then(|settings| relay(settings, command())) {
            Ok(code) => return code,
            // The engine puts this line into its own log.
            Err(reason) => eprintln!("[DEBUG] kedge does not relay this provider: {reason}"),
        }
    }
    let error = match own_variables.is_empty() {
        true => command().args(arguments).exec(),
        // The engine has done without TLS, so the provider needs a private folder all the same.
        false => listener::private_folder()
            .map_or_else(identity, |folder| command().env(SOCKET_FOLDER, folder.keep()).exec()),
    };
    eprintln!("cannot run {}: {error}", program.display());
    ExitCode::FAILURE
}

fn own_path() -> PathBuf {
    env::args_os().next().unwrap_or_default().into()
}

/// An error means that the engine has been told nothing.
fn relay(settings: Settings, command: Command) -> io::Result<ExitCode> {
    let engine = getppid();
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        // A provider ignores Ctrl-C, and waits for the engine to tell it to stop.
        let _interrupts = signal(SignalKind::interrupt())?;
        let sockets = listener::private_folder()?;
        let provider = Provider::new(command, sockets.path());
        let cache = Cache::of(&settings.cache, &provider).await?;
        let relay = Arc::new(Relay::new(provider, cache, settings.types));
        let connections = listener::announce(sockets.path(), relay.cache.protocol)?;
        let engine_has_died = async {
            while getppid() == engine {
                tokio::time::sleep(ENGINE_POLL).await;
            }
        };
        let code = tokio::select! {
            code = relay.until_done() => code,
            () = connections.serve(Arc::clone(&relay)) => ExitCode::FAILURE,
            () = engine_has_died => ExitCode::FAILURE,
        };
        relay.provider.kill();
        Ok(code)
    })
}
