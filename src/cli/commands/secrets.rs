//! `kedge secrets`.

use std::fs::{File, OpenOptions, Permissions};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use serde_json::{Value as Json, json};

use crate::api::secrets::ImportedSecret;
use crate::blueprint::read_values;
use crate::cli::client;
use crate::cli::listing::{self, ListOptions};
use crate::cli::options::Visibility;
use crate::cli::output::{Output, eprint_line, warning};
use crate::client::Client;
use crate::client::calls::secrets::{CREATE, DELETE, EXPORT, GET, IMPORT, LIST, UPDATE};
use crate::manager::SecretChange;
use crate::model::{self, Context, Error, Result, Reveal, Value, counted};
use crate::source::read_small_file;

#[derive(Subcommand)]
pub enum Command {
    /// Store a secret
    #[command(group = clap::ArgGroup::new("value").args(["secret_string", "secret_file"]).required(true))]
    Create {
        key: String,
        #[command(flatten)]
        content: Content,
        /// Replace the value if the secret exists
        #[arg(short, long)]
        update_if_exists: bool,
    },
    /// Change a secret
    Update {
        key: String,
        #[command(flatten)]
        content: Content,
        #[arg(long, hide = true, conflicts_with = "hidden_value")]
        not_hidden_value: bool,
    },
    /// Show a secret; its value needs --show-secrets
    Get { key: String },
    /// List the secrets, without their values
    List(ListOptions),
    /// Delete a secret
    Delete { key: String },
    /// Write all secrets to a JSON file, in clear
    Export {
        /// Confirms that the file is not encrypted
        #[arg(long, required = true)]
        non_encrypted: bool,
        /// The file to write
        #[arg(short, long, value_name = "FILE", default_value = "secrets.json")]
        output_path: PathBuf,
    },
    /// Read secrets from a file that kedge or `cfy` exported in clear
    Import {
        /// The file to read
        #[arg(short, long, value_name = "FILE")]
        input_path: PathBuf,
        /// The only kind of file that kedge reads
        #[arg(long)]
        non_encrypted: bool,
        /// Replace secrets that exist
        #[arg(long)]
        override_collisions: bool,
    },
}

#[derive(Args)]
#[group(skip)]
pub struct Content {
    /// The value; other users of this machine can see a command line, so prefer -f
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "secret_file")]
    secret_string: Option<String>,
    /// A file that holds the value, such as /dev/stdin
    #[arg(short = 'f', long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
    /// The value is a JSON object
    #[arg(long, conflicts_with = "list")]
    dict: bool,
    /// The value is a JSON array
    #[arg(long)]
    list: bool,
    /// Kept for `cfy` scripts: every value is hidden
    #[arg(long, hide = true)]
    hidden_value: bool,
    #[command(flatten)]
    visibility: Visibility,
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        let client = client(output)?;
        match self {
            Self::Create { key, content, update_if_exists } => {
                let secret = client.call(&CREATE, (key.clone(), content.read()?, update_if_exists))?;
                output.done(secret, &format!("Stored the secret {key}."));
            }
            Self::Update { key, content, not_hidden_value } => {
                let change = content.read()?;
                let hidden = change.hidden.or(not_hidden_value.then_some(false));
                if change.value.is_none() && hidden.is_none() && change.visibility.is_none() {
                    return Err(Error::new("nothing to change").help("give the new value with `-s` or `-f`"));
                }
                let secret = client.call(&UPDATE, (key.clone(), SecretChange { hidden, ..change }))?;
                output.done(secret, &format!("Changed the secret {key}."));
            }
            Self::Get { key } => {
                output.row(&client.call(&GET, key)?);
                if output.reveal == Reveal::No && !output.quiet {
                    eprint_line("The value is masked. Add --show-secrets to see it.");
                }
            }
            Self::List(options) => {
                let rows = client.call(&LIST, ())?;
                listing::print(
                    output,
                    &options,
                    "secrets",
                    &["key", "created_at", "updated_at", "created_by"],
                    rows,
                )?;
            }
            Self::Delete { key } => {
                let readers = client.call(&DELETE, key.clone())?;
                if !readers.is_empty() {
                    let readers = model::listing(readers);
                    eprint_line(&warning(&format!(
                        "`{key}` is read by {readers}: create it again before the next change"
                    )));
                }
                output.done(json!({"key": key}), &format!("Deleted the secret {key}."));
            }
            Self::Export { output_path, .. } => export(&client, &output_path, output)?,
            Self::Import { input_path, override_collisions, .. } => {
                import(&client, &input_path, override_collisions, output)?
            }
        }
        Ok(())
    }
}

impl Content {
    fn read(self) -> Result<SecretChange> {
        let from_file = self.secret_file.map(|file| {
            let name = file.display().to_string();
            let text = String::from_utf8(read_small_file(&file, &name)?).context(|| format!("{name} is not UTF-8 text"))?;
            if !self.dict && !self.list && text.ends_with('\n') && text.lines().count() == 1 {
                eprint_line(&warning(&format!(
                    "the value ends with the line break in {name}. If it should not, write that with `printf %s`"
                )));
            }
            Ok::<_, Error>(text)
        });
        let typed = |text: String| match serde_json::from_str::<Json>(&text) {
            _ if !self.dict && !self.list => Ok(Value::from(text)),
            Ok(json) if (self.dict && json.is_object()) || (self.list && json.is_array()) => Ok(json.into()),
            _ => Err(Error::new(format!(
                "the value is not a JSON {}",
                if self.dict { "object" } else { "array" }
            ))
            .help("correct it, or drop the flag to store it as text")),
        };
        Ok(SecretChange {
            value: from_file.transpose()?.or(self.secret_string).map(typed).transpose()?,
            hidden: self.hidden_value.then_some(true),
            visibility: self.visibility.visibility,
        })
    }
}

fn export(client: &Client, path: &Path, output: &Output) -> Result<()> {
    let secrets = client.call(&EXPORT, ())?;
    let (count, exported) = (secrets.len(), Json::from(secrets));
    let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path);
    let write = |mut file: File| {
        // One that was there already has kept its mode.
        if file.metadata()?.is_file() {
            file.set_permissions(Permissions::from_mode(0o600))?;
        }
        writeln!(file, "{exported:#}")
    };
    file.and_then(write).context(|| format!("cannot write {}", path.display()))?;
    let sentence = format!("Wrote {} to {}, in clear.", counted(count, "secret"), path.display());
    output.done(json!({"path": path.to_string_lossy()}), &sentence);
    Ok(())
}

fn import(client: &Client, path: &Path, replace: bool, output: &Output) -> Result<()> {
    let name = path.display().to_string();
    // The readers' own messages would quote a value.
    let document = read_values(&name, &read_small_file(path, &name)?).ok();
    let exported: Vec<ImportedSecret> = document
        .and_then(|list| serde_json::from_value(list.to_json(Reveal::Yes)).ok())
        .ok_or_else(|| {
            Error::new(format!("{name} is not a JSON list of exported secrets"))
                .help("each item needs a `key` and a `value`")
        })?;
    if exported.iter().any(|secret| secret.encrypted == Some(true)) {
        return Err(Error::new(format!("{} is encrypted with a passphrase", path.display()))
            .help("export it with `--non-encrypted`"));
    }
    let total = exported.len();
    let kept =
        client.call(&IMPORT, (exported.into_iter().map(SecretChange::of_import).collect(), replace))?;
    let mut sentence = format!("Imported {}.", counted(total - kept.len(), "secret"));
    if !kept.is_empty() {
        sentence +=
            &format!(" Kept {} as before; --override-collisions replaces them.", model::listing(&kept));
    }
    output.done(json!({"imported": total - kept.len(), "colliding_secrets": kept}), &sentence);
    Ok(())
}
