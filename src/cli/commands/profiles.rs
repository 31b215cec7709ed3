//! `kedge profiles`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::{Value as Json, json};

use crate::api::ToRow;
use crate::cli::connecting::remote;
use crate::cli::listing::{self, ListOptions};
use crate::cli::output::{Output, eprint_line, warning};
use crate::client::{LOCAL, Profile, Profiles, chosen_server};
use crate::home::Home;
use crate::model::{Context, Error, Result, Reveal};

#[derive(Subcommand)]
pub enum Command {
    /// Send commands to a server from now on, or back to this machine's home
    Use(Use),
    /// List the stored profiles
    List(ListOptions),
    /// Show where commands go
    ShowCurrent,
    /// Delete a profile and its stored token
    Delete { profile_name: String },
}

#[derive(Args)]
pub struct Use {
    /// A server's URL or host, the name of a stored profile, or `local`
    #[arg(value_name = "SERVER")]
    address: String,
    /// [default: the server as it is written]
    #[arg(long, value_name = "NAME")]
    profile_name: Option<String>,
    /// Other users of this machine can see a command line, so prefer KEDGE_TOKEN [default: KEDGE_TOKEN]
    #[arg(
        short = 'T',
        long,
        value_name = "TOKEN",
        visible_alias = "token",
        short_alias = 'p',
        alias = "manager-password"
    )]
    manager_token: Option<String>,
    /// The token's name, which is then checked
    #[arg(short = 'u', long, value_name = "NAME")]
    manager_username: Option<String>,
    /// [default: that of the URL, or 8680 for a host]
    #[arg(long, value_name = "PORT")]
    rest_port: Option<u16>,
    /// Use TLS for loopback too, as for any other host
    #[arg(long)]
    ssl: bool,
    /// Trust the server by the certificates in this PEM file, in place of the system's
    #[arg(short = 'c', long, value_name = "FILE", visible_alias = "ca-cert")]
    rest_certificate: Option<PathBuf>,
    /// Store it without asking the server
    #[arg(long, conflicts_with = "manager_username")]
    skip_credentials_validation: bool,
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        match self {
            Self::Use(choice) => choice.run(output)?,
            Self::List(options) => {
                let Profiles { current, profiles } = Profiles::read()?;
                let rows = profiles
                    .iter()
                    .map(|(name, own)| described(name, own, current.as_ref() == Some(name)).to_row());
                listing::print(output, &options, "profiles", &["name", "url", "is_current"], rows.collect())?;
            }
            Self::ShowCurrent => output.object(match chosen_server()? {
                Some((name, profile)) => described(&name, &profile, true),
                None => json!({"name": LOCAL, "home": Home::folder()?.to_string_lossy(), "is_current": true}),
            }),
            Self::Delete { profile_name: name } => {
                let mut all = Profiles::read()?;
                all.get(&name)?;
                all.profiles.shift_remove(&name);
                let was_current = all.current.take_if(|current| *current == name).is_some();
                all.save()?;
                let now = if was_current { " Commands use this machine's home now." } else { "" };
                output.done(json!({"name": name}), &format!("Deleted the profile {name}.{now}"));
            }
        }
        Ok(())
    }
}

impl Use {
    fn run(self, output: &Output) -> Result<()> {
        let mut all = Profiles::read()?;
        let (shown, sentence) = if self.address == LOCAL {
            self.check_has_no_settings()?;
            all.current = None;
            (json!({"name": LOCAL, "is_current": true}), "Commands use this machine's home now.".to_owned())
        } else {
            let name = self.profile_name.clone().unwrap_or_else(|| self.address.clone());
            if name == LOCAL {
                return Err(Error::new(format!("`{LOCAL}` stands for this machine's home"))
                    .help("choose another name"));
            }
            let profile = self.profile(&all)?;
            let sentence = format!("Commands go to {} now{}.", profile.url, self.check(&profile)?);
            let shown = described(&name, &profile, true);
            all.profiles.insert(name.clone(), profile);
            all.current = Some(name);
            (shown, sentence)
        };
        all.save()?;
        if std::env::var_os("KEDGE_SERVER").is_some_and(|server| !server.is_empty()) {
            eprint_line(&warning("KEDGE_SERVER is set, and comes before any profile"));
        }
        output.done(shown, &sentence);
        Ok(())
    }

    /// What is not given stays as the stored profile has it.
    fn profile(&self, all: &Profiles) -> Result<Profile> {
        let variable = |name| std::env::var(name).ok().filter(|value| !value.trim().is_empty());
        let stored = all.profiles.get(&self.address);
        let ca_cert = self.rest_certificate.clone().or_else(|| variable("KEDGE_CA_CERT").map(PathBuf::from));
        let ca_cert = ca_cert.map(|file| std::path::absolute(file).context(|| "cannot find the certificate"));
        let wants_tls = self.ssl || self.rest_certificate.is_some();
        let is_as_written =
            stored.is_none() || (wants_tls && stored.is_some_and(|own| own.url.ends_with(&self.address)));
        let address = stored.filter(|_| !is_as_written).map_or(&self.address, |own| &own.url);
        let token = self.manager_token.clone().or_else(|| stored.map(|own| own.token.clone()));
        Ok(Profile {
            url: Profile::url_of(address, self.rest_port, wants_tls)?,
            token: token.or_else(|| variable("KEDGE_TOKEN")).ok_or_else(|| {
                Error::new(format!("there is no profile `{}`, and no token to make one with", self.address))
                    .help("give the token in KEDGE_TOKEN, or with `-T`")
            })?,
            ca_cert: ca_cert.transpose()?.or_else(|| stored?.ca_cert.clone()),
        })
    }

    /// Returns the words that say whose token it is.
    fn check(&self, profile: &Profile) -> Result<String> {
        let remote = remote(profile, Reveal::No)?;
        if self.skip_credentials_validation {
            return Ok(String::new());
        }
        let greeting = remote.greet()?;
        if let Some(given) = self.manager_username.as_ref().filter(|given| **given != greeting.token_name) {
            return Err(Error::new(format!(
                "the token's name is `{}`, and not `{given}`",
                greeting.token_name
            )));
        }
        Ok(format!(", as {} ({})", greeting.token_name, greeting.role.name()))
    }

    fn check_has_no_settings(&self) -> Result<()> {
        let texts = [&self.profile_name, &self.manager_token, &self.manager_username];
        if texts.iter().any(|text| text.is_some())
            || self.rest_port.is_some()
            || self.ssl
            || self.rest_certificate.is_some()
        {
            return Err(Error::new(format!(
                "`{LOCAL}` is this machine's home, and takes no settings of a server"
            )));
        }
        Ok(())
    }
}

fn described(name: &str, Profile { url, ca_cert, .. }: &Profile, is_current: bool) -> Json {
    let certificate = ca_cert.as_ref().map(|file| file.to_string_lossy());
    json!({"name": name, "url": url, "rest_certificate": certificate, "is_current": is_current})
}
