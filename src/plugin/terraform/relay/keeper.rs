//! The parent of a real provider. It outlives the relay that started it, so that a later relay of the same engine
//! command can have the provider without starting it again.
//!
//! One relay at a time is connected to it. The keeper sends lines, of which the first byte tells the kind. The relay
//! sends one byte to release the provider. If it leaves without that, the provider is killed.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, WaitId, WaitIdOptions, test_kill_process, waitid};

/// The first argument of a keeper. The second is the engine's process id.
pub const FLAG: &str = "--keep";
/// The line that the provider has printed to say where it listens.
pub const ANNOUNCED: u8 = b'a';
/// A line of its standard error.
pub const SAID: u8 = b's';
/// Its exit code.
pub const ENDED: u8 = b'e';

const POLL: Duration = Duration::from_millis(20);
/// An engine that nobody reaps still seems to be alive.
const LONGEST_IDLE: Duration = Duration::from_secs(5);
/// A process that the provider has left behind may keep its standard error open.
const LAST_OUTPUT_WAIT: Duration = Duration::from_millis(500);

enum Event {
    Line(u8, Vec<u8>),
    Connected(UnixStream),
    Released,
    Abandoned,
}

/// Standard input is the socket that relays connect to.
pub fn keep(mut provider: Command, engine: Pid) -> io::Result<()> {
    let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut child = provider.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let (events, received) = mpsc::channel();
    watch_provider(&mut child, &events);
    thread::spawn(move || accept_relays(&listener, &events));

    let (mut relay, mut was_released, mut idle_since) = (None, false, Instant::now());
    let (mut announcement, mut unsent, mut has_ended) = (Vec::new(), Vec::new(), false);
    loop {
        match received.recv_timeout(POLL) {
            Ok(Event::Line(kind, text)) => {
                let line = [&[kind], text.as_slice(), b"\n"].concat();
                if kind == ANNOUNCED {
                    announcement.clone_from(&line);
                }
                unsent.extend(line);
                has_ended |= kind == ENDED;
            }
            // A provider that has died while it waited is of no use to the next relay.
            Ok(Event::Connected(_)) if has_ended && was_released => break,
            Ok(Event::Connected(stream)) => {
                unsent.splice(..0, announcement.iter().copied());
                relay = Some(stream);
            }
            Ok(Event::Released) => (relay, was_released, idle_since) = (None, true, Instant::now()),
            Ok(Event::Abandoned) => break,
            Err(_) => {}
        }
        match &mut relay {
            // A relay that has left is reported by the thread that reads from it.
            Some(relay) => drop(relay.write_all(&std::mem::take(&mut unsent))),
            None if idle_since.elapsed() > LONGEST_IDLE || test_kill_process(engine).is_err() => break,
            None => {}
        }
        if has_ended && unsent.is_empty() {
            break;
        }
    }
    child.kill().and_then(|()| child.wait()).map(drop)
}

fn accept_relays(listener: &UnixListener, events: &Sender<Event>) {
    let serve_one = || {
        let (mut stream, _) = listener.accept().ok()?;
        events.send(Event::Connected(stream.try_clone().ok()?)).ok()?;
        stream.read_exact(&mut [0]).ok()?;
        events.send(Event::Released).ok()
    };
    while serve_one().is_some() {}
    events.send(Event::Abandoned).ok();
}

fn watch_provider(child: &mut Child, events: &Sender<Event>) {
    let Some((stdout, stderr)) = child.stdout.take().zip(child.stderr.take()) else { return };
    let (pid, (copying, copied)) = (Pid::from_child(child), mpsc::channel::<()>());
    let [announced, said, ended] = [(); 3].map(|()| events.clone());
    thread::spawn(move || {
        let mut lines = BufReader::new(stdout).split(b'\n').map_while(Result::ok);
        announced.send(Event::Line(ANNOUNCED, lines.next().unwrap_or_default())).ok();
        lines.for_each(drop);
    });
    thread::spawn(move || {
        let _copying = copying;
        let mut lines = BufReader::new(stderr).split(b'\n').map_while(Result::ok);
        lines.try_for_each(|line| said.send(Event::Line(SAID, line)).ok())
    });
    thread::spawn(move || {
        // Left unreaped, it keeps its id, so killing it cannot reach a stranger.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let status = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options)).ok().flatten();
        copied.recv_timeout(LAST_OUTPUT_WAIT).ok();
        let code = status.and_then(|status| status.exit_status()).unwrap_or(1);
        ended.send(Event::Line(ENDED, code.to_string().into_bytes())).ok();
    });
}
