//! AWS's settings, from the environment and the shared files: profiles, the region and endpoints.

use std::env;
use std::path::PathBuf;

use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};
use aws_runtime::env_config::property::PropertiesKey;
use aws_runtime::env_config::section::{EnvConfigSections, Profile, SsoSession};
use aws_types::os_shim_internal::{Env, Fs};
use futures_util::FutureExt;
use reqwest::blocking::Client;
use url::Url;

use super::{Variables, ca_bundle};
use crate::model::{Context, Error, Result, decode_text, suggestion};
use crate::source::{given, http, read_small_file};

const DEFAULT_PROFILE: &str = "default";
const DEFAULT_REGION: &str = "us-east-1";

pub struct AwsSettings<'a> {
    pub variables: &'a Variables,
    sections: EnvConfigSections,
}

impl<'a> AwsSettings<'a> {
    pub fn load(variables: &'a Variables) -> Result<Self> {
        let mut settings = Self { variables, sections: EnvConfigSections::default() };
        let mut files = EnvConfigFiles::builder();
        for (kind, variable, name) in [
            (EnvConfigFileKind::Config, "AWS_CONFIG_FILE", "config"),
            (EnvConfigFileKind::Credentials, "AWS_SHARED_CREDENTIALS_FILE", "credentials"),
        ] {
            // The SDK would take a file that it cannot read for an empty one.
            files = files.with_contents(kind, settings.read(variable, name)?);
        }
        let (disk, environment, files) = (Fs::from_slice(&[]), Env::from_slice(&[]), files.build());
        // It has nothing to wait for, as it is given the contents.
        let parsed = aws_config::profile::load(&disk, &environment, &files, None).now_or_never();
        settings.sections = parsed.ok_or_else(Error::bug)?.map_err(|error| {
            Error::new(format!("AWS's `config` or `credentials` file is malformed: {}", http::causes(&error)))
                .help("correct that line; the files are in ~/.aws, unless the environment names others")
        })?;
        Ok(settings)
    }

    fn read(&self, variable: &str, name: &str) -> Result<String> {
        let path = self.expanded(&self.variable(variable).unwrap_or_else(|| format!("~/.aws/{name}")));
        if !path.try_exists().context(|| format!("cannot read `{}`", path.display()))? {
            return Ok(String::new());
        }
        let content = read_small_file(&path, &format!("`{}`", path.display()))?;
        Ok(unindented(&decode_text(&content).lossy))
    }

    pub fn home(&self) -> Option<PathBuf> {
        self.variable("HOME").map(PathBuf::from).or_else(dirs::home_dir)
    }

    fn expanded(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").zip(self.home()).map_or_else(|| path.into(), |(rest, home)| home.join(rest))
    }

    /// For requests to AWS.
    pub fn client(&self) -> Result<Client> {
        match self.variable("AWS_CA_BUNDLE").or(self.in_profile("ca_bundle")?) {
            Some(file) => ca_bundle::client(&self.expanded(&file)),
            None => http::client(),
        }
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        let value = self.variables.get(name).cloned().unwrap_or_else(|| env::var(name).ok());
        given(value.as_deref()).map(str::to_owned)
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.variable(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// Only the default profile may be absent.
    pub fn current_profile(&self) -> Result<Option<&Profile>> {
        match self.variable("AWS_PROFILE").or_else(|| self.variable("AWS_DEFAULT_PROFILE")) {
            Some(name) if name != DEFAULT_PROFILE => self.profile(&name).map(Some),
            _ => Ok(self.sections.get_profile(DEFAULT_PROFILE)),
        }
    }

    pub fn profile(&self, name: &str) -> Result<&Profile> {
        self.sections.get_profile(name).ok_or_else(|| {
            let mut known: Vec<&str> = self.sections.profiles().collect();
            known.sort_unstable();
            Error::new(format!("there is no AWS profile `{name}`")).help(match known.is_empty() {
                true => "add it to ~/.aws/config, or unset AWS_PROFILE".to_owned(),
                false => suggestion(name, known.iter().copied(), "profiles"),
            })
        })
    }

    pub fn sso_session(&self, name: &str) -> Result<&SsoSession> {
        self.sections.sso_session(name).ok_or_else(|| {
            Error::new(format!("there is no `[sso-session {name}]`"))
                .help("set it up with `aws configure sso`")
        })
    }

    pub fn in_profile(&self, name: &str) -> Result<Option<String>> {
        Ok(given(self.current_profile()?.and_then(|profile| profile.get(name))).map(str::to_owned))
    }

    pub fn region(&self) -> Result<String> {
        let of_environment = self.variable("AWS_REGION").or_else(|| self.variable("AWS_DEFAULT_REGION"));
        let region = of_environment.or(self.in_profile("region")?).unwrap_or(DEFAULT_REGION.into());
        if !is_region(&region) {
            return Err(Error::new(format!("`{region}` is not an AWS region"))
                .help("set AWS_REGION to a name such as `eu-west-1`"));
        }
        Ok(region)
    }

    /// What replaces AWS's own address for `service`, such as `s3`.
    pub fn endpoint(&self, service: &str) -> Result<Option<Url>> {
        if self.is_on("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS") {
            return Ok(None);
        }
        let of_environment =
            [format!("AWS_ENDPOINT_URL_{}", service.to_uppercase()), "AWS_ENDPOINT_URL".into()]
                .map(|name| (self.variable(&name), name));
        let of_service = self.in_profile("services")?.and_then(|name| {
            let key = PropertiesKey::builder().section_key("services").section_name(name);
            let key = key.property_name(service).sub_property_name("endpoint_url").build().ok()?;
            self.sections.other_sections().get(&key).cloned()
        });
        let of_profile =
            (of_service.or(self.in_profile("endpoint_url")?), "the profile's `endpoint_url`".into());
        let mut places = of_environment.into_iter().chain([of_profile]);
        places.find_map(|(text, place)| Some(web_url(&text?, &place))).transpose()
    }
}

/// The AWS CLI takes a section whose settings are all indented. To the SDK an indented line continues
/// the one before it, so each line loses the indent of its section's first setting.
fn unindented(text: &str) -> String {
    let mut indent = None;
    let lines = text.lines().map(|line| {
        let content = line.trim_start();
        let own = line.len() - content.len();
        if content.is_empty() || content.starts_with(['#', ';', '[']) {
            indent.take_if(|_| content.starts_with('['));
            return content;
        }
        if own <= *indent.get_or_insert(own) { content } else { line }
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// A region becomes part of a host name.
pub fn is_region(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// AWS's own address for `service`.
pub fn public_endpoint(service: &str, region: &str) -> Result<Url> {
    let country = if region.starts_with("cn-") { ".cn" } else { "" };
    web_url(&format!("https://{service}.{region}.amazonaws.com{country}"), "the address at AWS")
}

pub fn web_url(text: &str, place: &str) -> Result<Url> {
    let is_plain = |url: &Url| ["http", "https"].contains(&url.scheme()) && !url.authority().contains('@');
    Url::parse(text).ok().filter(is_plain).ok_or_else(|| {
        Error::new(format!("{place} is not a plain http(s) URL")).help("write it as `https://host:port`")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_config_file_is_read_as_the_aws_cli_reads_it() {
        let config = tempfile::NamedTempFile::new().unwrap();
        let text = "[profile  dev] # mine\n  s3 =\n    region = inner\n  ; region = no\n  Region = outer # why\r\n  \
                    services = own\n[services own]\ns3 =\n  endpoint_url = http://s3.test\n";
        std::fs::write(&config, text).unwrap();
        let ours = [("AWS_CONFIG_FILE", config.path().to_str().unwrap()), ("AWS_PROFILE", "dev")];
        let mut variables: Variables = env::vars().map(|(name, _)| (name, None)).collect();
        variables.extend(ours.map(|(name, value)| (name.into(), Some(value.into()))));
        variables.insert("AWS_SHARED_CREDENTIALS_FILE".into(), Some("/dev/null".into()));
        let settings = AwsSettings::load(&variables).unwrap();
        assert_eq!(settings.region().unwrap(), "outer");
        assert_eq!(settings.endpoint("s3").unwrap().unwrap().as_str(), "http://s3.test/");
        assert_eq!(settings.endpoint("sts").unwrap(), None);
    }
}
