//! AWS's settings, from the environment and the shared files: profiles, the region and endpoints.

use std::collections::HashMap;
use std::env;
use std::path::PathBuf;

use url::Url;

use super::Variables;
use super::profiles::{self, Section};
use crate::model::{Error, Result, suggestion};
use crate::source::{given, read_small_file};

const DEFAULT_PROFILE: &str = "default";
const DEFAULT_REGION: &str = "us-east-1";

pub struct Settings<'a> {
    variables: &'a Variables,
    /// By heading, as in `config`, with those of `credentials` laid over.
    sections: HashMap<String, Section>,
}

impl<'a> Settings<'a> {
    pub fn load(variables: &'a Variables) -> Result<Self> {
        let mut settings = Self { variables, sections: HashMap::new() };
        settings.sections = settings.read("AWS_CONFIG_FILE", "config")?;
        let default =
            settings.sections.remove(DEFAULT_PROFILE).map(|section| (DEFAULT_PROFILE.into(), section));
        for (name, section) in
            default.into_iter().chain(settings.read("AWS_SHARED_CREDENTIALS_FILE", "credentials")?)
        {
            settings.sections.entry(format!("profile {name}")).or_default().extend(section);
        }
        Ok(settings)
    }

    fn read(&self, variable: &str, name: &str) -> Result<HashMap<String, Section>> {
        let home = self.variable("HOME").map(PathBuf::from).or_else(dirs::home_dir);
        let path = self.variable(variable).unwrap_or_else(|| format!("~/.aws/{name}"));
        let path = match (path.strip_prefix("~/"), home) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => path.into(),
        };
        if !path.exists() {
            return Ok(HashMap::new());
        }
        let content = read_small_file(&path, &format!("`{}`", path.display()))?;
        Ok(profiles::sections(&String::from_utf8_lossy(&content)))
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        let value = self.variables.get(name).cloned().unwrap_or_else(|| env::var(name).ok());
        given(value.as_deref()).map(str::to_owned)
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.variable(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// The profile in use, with its name. Only the default one may be absent.
    pub fn current_profile(&self) -> Result<Option<(String, &Section)>> {
        match self.variable("AWS_PROFILE").or_else(|| self.variable("AWS_DEFAULT_PROFILE")) {
            Some(name) if name != DEFAULT_PROFILE => self.profile(&name).map(|profile| Some((name, profile))),
            _ => Ok(self.profile(DEFAULT_PROFILE).ok().map(|profile| (DEFAULT_PROFILE.into(), profile))),
        }
    }

    pub fn profile(&self, name: &str) -> Result<&Section> {
        self.sections.get(&format!("profile {name}")).ok_or_else(|| {
            let mut known: Vec<&str> =
                self.sections.keys().filter_map(|key| key.strip_prefix("profile ")).collect();
            known.sort_unstable();
            Error::new(format!("there is no AWS profile `{name}`")).help(match known.is_empty() {
                true => "add it to ~/.aws/config, or unset AWS_PROFILE".to_owned(),
                false => suggestion(name, known.iter().copied(), "profiles"),
            })
        })
    }

    pub fn in_profile(&self, name: &str) -> Result<Option<String>> {
        Ok(self.current_profile()?.and_then(|(_, profile)| profile.get(name).cloned()))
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
        let services =
            self.in_profile("services")?.and_then(|name| self.sections.get(&format!("services {name}")));
        let of_service =
            services.and_then(|services| services.get(&format!("{service}.endpoint_url")).cloned());
        let of_profile =
            (of_service.or(self.in_profile("endpoint_url")?), "the profile's `endpoint_url`".into());
        let mut places = of_environment.into_iter().chain([of_profile]);
        places.find_map(|(text, place)| Some(web_url(&text?, &place))).transpose()
    }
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
