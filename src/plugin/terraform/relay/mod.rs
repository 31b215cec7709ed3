//! The relay between an engine and a provider: this binary, started by the engine in the provider's place.
//!
//! Most of an engine command goes into starting large providers, and into building and parsing the schemas of all
//! their types. The relay answers for the schema from a cache, with only the types in use. It starts the real
//! provider when another call needs it, and passes that call on as bytes.
//!
//! The engine starts one relay for each connection, and no two of them have a provider process at once. Whatever keeps a
//! relay from being sure does so before it has told the engine where to connect. It then becomes the provider itself.

mod cache;
mod calls;
mod filter;
mod keeper;
mod listener;
mod placing;
mod provider;
mod reuse;

use std::env;
use std::fs;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Pid, getppid};
use serde::{Deserialize, Serialize};
use tokio::signal::unix::{SignalKind, signal};

use super::config::TypesInUse;
use cache::Cache;
use calls::Relay;
pub use placing::{Package, Relays, take_away};
use provider::{Provider, SOCKET_FOLDER};
use reuse::Waiting;

/// How the name of every provider's program begins.
pub const PROGRAM_PREFIX: &str = "terraform-provider";
/// Where the link that the engine runs leads, these name the real provider and hold the `Settings`.
const PROVIDER_LINK: &str = "provider";
const SETTINGS_FILE: &str = "relay.json";
const WAITING_FOLDER: &str = "waiting";
const ENGINE_POLL: Duration = Duration::from_millis(100);

#[derive(Serialize, Deserialize)]
struct Settings {
    /// The folder with the schemas of this provider package.
    cache: PathBuf,
    /// None if they are not known, so that the engine must get every schema.
    types: Option<TypesInUse>,
    /// The variables that the engine was given for the sake of relays, and that no provider is to inherit.
    own_variables: Vec<String>,
    /// The engine command's private folder for sockets.
    sockets: PathBuf,
    reuses_configured: bool,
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
    let of_settings = settings.as_ref().map(|own| (own.own_variables.clone(), own.sockets.clone()));
    let (own_variables, sockets) = of_settings.unwrap_or_default();
    let mut command = Command::new(&program);
    own_variables.iter().for_each(|name| _ = command.env_remove(name));
    match arguments.as_slice() {
        [flag, engine] if flag == keeper::FLAG => {
            let engine = engine.to_str().and_then(|id| Pid::from_raw(id.parse().ok()?));
            let kept = engine.map(|engine| ignoring_interrupts(async { keeper::keep(command, engine) }));
            return if matches!(kept, Some(Ok(()))) { ExitCode::SUCCESS } else { ExitCode::FAILURE };
        }
        [] => {
            let waiting = Waiting(own.with_file_name(WAITING_FOLDER));
            match settings.and_then(|settings| ignoring_interrupts(relay(settings, waiting))) {
                Ok(code) => return code,
                // The engine puts this line into its own log.
                Err(reason) => eprintln!("[DEBUG] kedge does not relay this provider: {reason}"),
            }
        }
        _ => {}
    }
    // If the engine does without TLS, the provider needs a private folder all the same.
    if !own_variables.is_empty() {
        command.env(SOCKET_FOLDER, sockets);
    }
    let error = command.args(arguments).exec();
    eprintln!("cannot run {}: {error}", program.display());
    ExitCode::FAILURE
}

fn own_path() -> PathBuf {
    env::args_os().next().unwrap_or_default().into()
}

/// A provider ignores Ctrl-C, and waits for the engine to tell it to stop.
fn ignoring_interrupts<T>(work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let _interrupts = signal(SignalKind::interrupt())?;
        work.await
    })
}

/// An error means that the engine has been told nothing.
async fn relay(settings: Settings, waiting: Waiting) -> io::Result<ExitCode> {
    let (engine, mut keeper) = (getppid(), Command::new(own_path()));
    keeper.args([keeper::FLAG, &Pid::as_raw(engine).to_string()]);
    let provider = Provider::new(keeper, &settings.sockets, waiting);
    let cache = Cache::of(&settings.cache, &provider).await?;
    let connections = listener::announce(&settings.sockets, cache.protocol)?;
    let relay = Arc::new(Relay::new(provider, cache, settings));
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
}
