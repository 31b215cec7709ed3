//! Logs what a script prints, as it prints it.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard};

use super::folder::Folder;
use super::settings::ScriptSettings;
use crate::model::{Context, Host, Level, Result, locked};

/// Of each stream. A script that prints without end must not fill the database.
const MOST_LINES: usize = 10_000;
const MOST_BYTES: u64 = 16 << 20;
/// Read at a time, so that a request to stop is seen between two.
const PORTION: u64 = 16 << 10;
const LINES_IN_AN_ERROR: usize = 15;

pub struct Output<'a> {
    host: &'a dyn Host,
    /// Those that are to be logged, standard error last.
    streams: Mutex<Vec<Stream>>,
    launcher_errors: PathBuf,
}

struct Stream {
    prefix: &'static str,
    file: File,
    position: u64,
    /// The start of a line whose end is not read yet.
    partial: Vec<u8>,
    logged: usize,
    latest: VecDeque<String>,
}

impl<'a> Output<'a> {
    pub fn open(folder: &Folder, settings: &ScriptSettings, host: &'a dyn Host) -> Result<Self> {
        let wanted = [
            ("<out>", folder.stdout(), settings.log_stdout),
            ("<err>", folder.stderr(), settings.log_stderr),
        ];
        let streams = wanted.into_iter().filter(|(.., is_logged)| *is_logged).map(|(prefix, path, _)| {
            let file = File::create_new(&path).context(|| format!("cannot create {}", path.display()))?;
            Ok(Stream { prefix, file, position: 0, partial: Vec::new(), logged: 0, latest: VecDeque::new() })
        });
        Ok(Self {
            host,
            streams: Mutex::new(streams.collect::<Result<_>>()?),
            launcher_errors: folder.launcher().stderr(),
        })
    }

    pub fn relay(&self) {
        for stream in self.streams().iter_mut() {
            stream.log_portion(self.host);
        }
    }

    /// Stops at what is there now: a process that the script has left may go on writing.
    pub fn finish(&self) {
        for stream in self.streams().iter_mut() {
            let end = stream.file.metadata().map_or(0, |file| file.len());
            while stream.position < end && stream.log_portion(self.host) {}
            if stream.is_full() && stream.position < end {
                self.host.log(
                    Level::Warning,
                    &format!("{} is too long, so only its last lines follow", stream.prefix),
                );
                stream.log_last_lines(end, self.host);
            } else if !stream.partial.is_empty() {
                let line = std::mem::take(&mut stream.partial);
                stream.log(&line, self.host);
            }
        }
    }

    /// What most likely says why the script failed.
    pub fn last_lines(&self) -> Option<String> {
        let of_script = self
            .streams()
            .iter_mut()
            .rfind(|stream| !stream.latest.is_empty())
            .map(|stream| stream.latest.make_contiguous().join("\n"));
        let of_launcher =
            || fs::read_to_string(&self.launcher_errors).ok().map(|text| text.trim_end().to_owned());
        of_script.or_else(of_launcher).filter(|text| !text.is_empty())
    }

    fn streams(&self) -> MutexGuard<'_, Vec<Stream>> {
        locked(&self.streams)
    }
}

impl Stream {
    fn is_full(&self) -> bool {
        self.logged >= MOST_LINES || self.position >= MOST_BYTES
    }

    /// False if there is nothing more to log for now.
    fn log_portion(&mut self, host: &dyn Host) -> bool {
        let start = self.partial.len();
        if self.is_full() || !matches!((&self.file).take(PORTION).read_to_end(&mut self.partial), Ok(1..)) {
            return false;
        }
        self.position += (self.partial.len() - start) as u64;
        if let Some(last_end) = self.partial[start..].iter().rposition(|byte| *byte == b'\n') {
            let rest = self.partial.split_off(start + last_end + 1);
            let lines = std::mem::replace(&mut self.partial, rest);
            lines.split_inclusive(|byte| *byte == b'\n').for_each(|line| self.log(line, host));
        }
        true
    }

    fn log_last_lines(&mut self, end: u64, host: &dyn Host) {
        let (start, mut text) = (end.saturating_sub(PORTION).max(self.position), Vec::new());
        self.file
            .seek(SeekFrom::Start(start))
            .and_then(|_| (&self.file).take(end - start).read_to_end(&mut text))
            .ok();
        // The first is cut, perhaps in the middle of a secret, which would then not be masked.
        let lines: Vec<&[u8]> = text.split_inclusive(|byte| *byte == b'\n').skip(1).collect();
        self.latest.clear();
        lines[lines.len().saturating_sub(LINES_IN_AN_ERROR)..].iter().for_each(|line| self.log(line, host));
    }

    fn log(&mut self, line: &[u8], host: &dyn Host) {
        let line = String::from_utf8_lossy(line).trim_end_matches(['\n', '\r']).to_owned();
        host.log(Level::Info, &format!("{} {line}", self.prefix));
        self.logged += 1;
        self.latest.push_back(line);
        if self.latest.len() > LINES_IN_AN_ERROR {
            self.latest.pop_front();
        }
    }
}
