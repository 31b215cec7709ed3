//! Puts a script on disk, and makes the command that runs it.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::attachments::Files;
use super::context::CTX_COMMAND;
use super::folder::{Folder, create_private};
use super::settings::{Origin, ScriptSettings};
use super::{environment, python};
use crate::blueprint::INLINE_SCRIPT;
use crate::model::{Context, Error, Host, Result, without_password};
use crate::plugin::Machine;
use crate::plugin::machine::HostWatch;
use crate::process::Command;

pub struct Script {
    /// For messages and tracebacks.
    pub name: String,
    file: PathBuf,
    is_python: bool,
}

impl Script {
    pub fn place(
        settings: &ScriptSettings,
        files: &Files,
        folder: &Folder,
        machine: &Machine,
        host: &dyn Host,
    ) -> Result<Self> {
        let (name, content) = match &settings.origin {
            Origin::File(path) => (path.clone(), files.read(path, None)?),
            // A URL that comes from an input or a function was not known when the blueprint was stored.
            Origin::Url(url) => {
                let content =
                    files.attachment(url)?.map_or_else(|| machine.fetcher.read(url, &HostWatch(host)), Ok)?;
                (without_password(url), content)
            }
            Origin::Inline(text) => (INLINE_SCRIPT.to_owned(), without_margin(text).into_bytes()),
            Origin::Unknown => return Err(Error::new("which script to run is not known yet")),
        };
        let file =
            folder.write(&format!("script/{}", settings.origin.file_name().unwrap_or("script")), &content)?;
        fs::set_permissions(&file, Permissions::from_mode(0o700))
            .context(|| format!("cannot make `{name}` executable"))?;
        let is_python = match settings.is_python() {
            Some(is_python) => is_python,
            None => python::is_python(&String::from_utf8_lossy(&content), &file, settings, folder, host)?,
        };
        Ok(Self { name, file, is_python })
    }

    pub fn command(&self, settings: &ScriptSettings, folder: &Folder, socket_url: &str) -> Result<Command> {
        let working = folder.working.join(settings.cwd.as_deref().unwrap_or_default());
        if !working.is_dir() {
            return Err(Error::new(format!("`process.cwd` is {}, which is not a folder", working.display()))
                .help("create it in an earlier operation"));
        }
        // In a file, so that no secret among the arguments is in this shell's own. With the trap, it waits
        // for an interrupted script. With the `exit`, it does not make way for the script.
        let stderr =
            if settings.stderr_to_stdout && settings.log_stderr { folder.stdout() } else { folder.stderr() };
        let launcher = [
            &b"trap : INT\n{\n"[..],
            &self.command_line(settings, folder)?,
            b"\n} >>",
            &quoted(folder.stdout()),
            b" 2>>",
            &quoted(stderr),
            b"\nexit\n",
        ];
        Ok(Command {
            program: "/bin/sh".into(),
            args: vec![folder.write("launcher.sh", launcher.concat())?.into()],
            folder: working,
            environment: environment::for_script(
                settings,
                self.is_python,
                &link_ctx_command(folder)?,
                socket_url,
            )?,
            files: folder.launcher(),
        })
    }

    /// As in Cloudify, the prefix and the arguments are the shell's to split and expand.
    fn command_line(&self, settings: &ScriptSettings, folder: &Folder) -> Result<Vec<u8>> {
        let mut words = if self.is_python {
            settings.check_suits_python()?;
            vec![
                quoted(python::interpreter(settings)?),
                b"-uB".into(),
                quoted(python::unpack(folder)?),
                quoted(&self.name),
            ]
        } else {
            let by_extension = (settings.has_extension(".ps1") == Some(true)).then_some("powershell");
            settings.command_prefix.as_deref().or(by_extension).map(Vec::from).into_iter().collect()
        };
        words.push(quoted(&self.file));
        words.extend(settings.args.iter().map(|argument| Vec::from(argument.as_str())));
        Ok(words.join(&b' '))
    }
}

/// Returns the folder of the link.
fn link_ctx_command(folder: &Folder) -> Result<PathBuf> {
    let commands = folder.run.join("bin");
    create_private(&commands)?;
    let link = |program: PathBuf| {
        // What Linux calls a program that an upgrade has replaced while it runs.
        let name = program.as_os_str().as_bytes();
        symlink(
            Path::new(OsStr::from_bytes(name.strip_suffix(b" (deleted)").unwrap_or(name))),
            commands.join(CTX_COMMAND),
        )
    };
    std::env::current_exe().and_then(link).context(|| "cannot provide the `ctx` command")?;
    Ok(commands)
}

fn quoted(word: impl AsRef<OsStr>) -> Vec<u8> {
    let parts: Vec<&[u8]> = word.as_ref().as_bytes().split(|byte| *byte == b'\'').collect();
    [&b"'"[..], &parts.join(&b"'\\''"[..]), b"'"].concat()
}

/// Takes off the indentation that all lines share.
fn without_margin(text: &str) -> String {
    let indentation = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = text.lines().filter(|line| !line.trim().is_empty()).map(indentation).min().unwrap_or(0);
    text.split_inclusive('\n').map(|line| &line[margin.min(indentation(line))..]).collect()
}
