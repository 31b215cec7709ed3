//! Downloads an object, or all objects under a folder, from an S3 bucket.

use std::cell::RefCell;
use std::path::Path;

use percent_encoding::utf8_percent_encode;
use reqwest::blocking::{Client, Response};
use url::Url;

use super::request::{self, Signer, text_of};
use super::settings::{AwsSettings, is_region, public_endpoint};
use crate::model::{Error, ErrorKind, Result, URL_ESCAPED};
use crate::source::Watch;
use crate::source::http::{self, Reply};
use crate::source::route::Route;
use crate::source::transfer::{self, Heartbeat};
use crate::source::tree::{Budget, MOST_BYTES, Writer};

const LEFT_OUT: [&str; 2] = [".git", ".terraform"];

/// What a location says about its bucket. Each part replaces AWS's setting of that name.
#[derive(Clone, Debug, Default)]
pub struct BucketOptions {
    pub endpoint: Option<Url>,
    pub region: Option<String>,
    pub profile: Option<String>,
    /// The version of the object.
    pub version: Option<String>,
}

pub struct Bucket<'a> {
    /// Its region is corrected by the first answer.
    link: RefCell<Link>,
    route: &'a Route,
    scratch: &'a Path,
    watch: &'a dyn Watch,
}

#[derive(Clone)]
struct Link {
    client: Client,
    signer: Signer,
    endpoint: Option<Url>,
    bucket: String,
}

/// The inner error says that it is not there, or not for us: without the right to list, S3 tells no difference.
type Answer<T> = Result<Result<T>>;

struct Page {
    /// Each key, with its size.
    objects: Vec<(String, u64)>,
    next: Option<String>,
}

impl<'a> Bucket<'a> {
    pub fn open(name: &str, route: &'a Route, scratch: &'a Path, watch: &'a dyn Watch) -> Result<Self> {
        let (options, mut variables) = (&route.bucket, route.aws.variables.clone());
        if let Some(profile) = &options.profile {
            // A profile that is asked for by name comes before the environment's own credentials.
            let rivals = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_WEB_IDENTITY_TOKEN_FILE"];
            variables.extend(rivals.map(|name| (name.to_owned(), None)));
            variables.insert("AWS_PROFILE".to_owned(), Some(profile.clone()));
        }
        let settings = AwsSettings::load(&variables)?;
        let of_role = route.aws.role.as_ref().and_then(|role| role.region.clone());
        let region = options.region.clone().or(of_role).map_or_else(|| settings.region(), Ok)?;
        let endpoint = options.endpoint.clone().or(settings.endpoint("s3")?);
        let credentials = route.aws.credentials_from(route.login.as_ref(), &settings, watch)?;
        let link = Link {
            client: settings.client()?,
            signer: Signer { credentials, service: "s3", region },
            endpoint,
            bucket: name.into(),
        };
        Ok(Self { link: link.into(), route, scratch, watch })
    }

    pub fn object(&self, key: &str, limit: u64) -> Result<Reply> {
        if key.is_empty() || key.ends_with('/') {
            return Ok(Reply::Absent(
                Error::new("it is a folder, not a file").help("give the file's own key"),
            ));
        }
        let scratch = self.scratch.to_owned();
        let version = self.route.bucket.version.as_ref();
        let query = version.map(|version| format!("versionId={}", utf8_percent_encode(version, URL_ESCAPED)));
        let answer = self.get(key, query.unwrap_or_default(), move |response, heartbeat| {
            http::save(response, &scratch, limit, heartbeat)
        })?;
        Ok(answer.map_or_else(Reply::Absent, Reply::Found))
    }

    /// The names of the files under `folder`, which ends in a slash or is the whole bucket.
    pub fn list(&self, folder: &str) -> Answer<Vec<String>> {
        let (mut names, mut budget, mut from) = (Vec::new(), Budget::default(), String::new());
        loop {
            let query = format!("{from}list-type=2&prefix={}", utf8_percent_encode(folder, URL_ESCAPED));
            let page = match self.get("", query, |response, _| read_page(response))? {
                Ok(page) => page,
                Err(absent) => return Ok(Err(absent)),
            };
            // Every page counts, so that a listing without end meets the limit too.
            budget.spend(page.objects.len().max(1) as u64, 0)?;
            for (key, size) in page.objects.iter().filter(|(key, _)| !key.ends_with('/')) {
                let name = name_in(folder, key)?;
                if !name.split('/').any(|part| LEFT_OUT.contains(&part)) {
                    budget.spend(0, *size)?;
                    names.push(name.to_owned());
                }
            }
            let Some(next) = page.next else { break };
            from = format!("continuation-token={}&", utf8_percent_encode(&next, URL_ESCAPED));
        }
        if names.is_empty() {
            let error = Error::new("the bucket has no such object or folder").kind(ErrorKind::NotFound);
            return Ok(Err(error.help("check the location")));
        }
        Ok(Ok(names))
    }

    pub fn copy(&self, folder: &str, names: &[String], writer: &mut Writer) -> Result<()> {
        names.iter().try_for_each(|name| {
            let file = self.object(&format!("{folder}{name}"), MOST_BYTES).and_then(Reply::required);
            writer.copy(Path::new(name), file.map_err(|error| error.within(format!("`{name}`")))?, false)
        })
    }

    fn get<T: Send + 'static>(
        &self,
        key: &str,
        query: String,
        read: impl Fn(Response, &Heartbeat) -> Result<T> + Clone + Send + 'static,
    ) -> Answer<T> {
        let (link, key) = (self.link.borrow().clone(), key.to_owned());
        let (answer, link) = transfer::run(self.route, self.watch, move |_, heartbeat| {
            let mut link = link.clone();
            let response = link.get(&key, &query)?;
            let status = response.status();
            if status.is_success() {
                return Ok((Ok(read(response, heartbeat)?), link));
            }
            let error = request::refusal(response, link.signer.credentials.session_token().as_slice());
            let absent = match status.as_u16() {
                _ if transfer::may_pass(&error) => return Err(error),
                401 | 403 => error
                    .help("check the credentials, and that they allow `s3:GetObject` and `s3:ListBucket`"),
                404 => error.kind(ErrorKind::NotFound).help("check the location and the endpoint"),
                _ => return Err(error.help("check the region, the endpoint and the credentials")),
            };
            Ok((Err(absent), link))
        })?;
        self.link.replace(link);
        Ok(answer)
    }
}

impl Link {
    /// A bucket in another region says which, and is asked again there.
    fn get(&mut self, key: &str, query: &str) -> Result<Response> {
        let response = self.send(key, query)?;
        let region = response.headers().get("x-amz-bucket-region").and_then(|region| region.to_str().ok());
        match region.filter(|region| is_region(region) && *region != self.signer.region) {
            Some(region) if !response.status().is_success() => {
                self.signer.region = region.to_owned();
                self.send(key, query)
            }
            _ => Ok(response),
        }
    }

    fn send(&self, key: &str, query: &str) -> Result<Response> {
        let mut url = url_of(self.endpoint.as_ref(), &self.signer.region, &self.bucket, key)?;
        url.set_query(Some(query).filter(|query| !query.is_empty()));
        request::send(&self.client, self.client.get(url), Some(&self.signer))
    }
}

/// The bucket goes into the host name only at AWS, and only if AWS's certificate covers that name.
fn url_of(endpoint: Option<&Url>, region: &str, bucket: &str, key: &str) -> Result<Url> {
    let fits_host = bucket.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    let (mut url, mut path) = match endpoint {
        Some(endpoint) => (endpoint.clone(), format!("{}/{bucket}", endpoint.path().trim_end_matches('/'))),
        None if fits_host => (public_endpoint(&format!("{bucket}.s3"), region)?, String::new()),
        None => (public_endpoint("s3", region)?, format!("/{bucket}")),
    };
    for part in key.split('/').filter(|_| !key.is_empty()) {
        path += &format!("/{}", utf8_percent_encode(part, URL_ESCAPED));
    }
    url.set_path(&path);
    Ok(url)
}

fn name_in<'a>(folder: &str, key: &'a str) -> Result<&'a str> {
    let is_plain = |name: &&str| !name.split('/').any(|part| matches!(part, "" | "." | ".."));
    key.strip_prefix(folder).filter(is_plain).ok_or_else(|| {
        Error::new(format!("the key `{key}` is not a plain path inside the folder"))
            .help("remove or rename that object: a part of a key may not be empty, `.` or `..`")
    })
}

fn read_page(response: Response) -> Result<Page> {
    request::read_xml(response, "ListBucketResult", |listing| {
        let entries = listing.children().filter(|node| node.has_tag_name("Contents"));
        let objects = entries
            .map(|entry| Some((text_of(entry, "Key")?.to_owned(), text_of(entry, "Size")?.parse().ok()?)));
        let next = match text_of(listing, "IsTruncated") {
            Some("true") => Some(text_of(listing, "NextContinuationToken")?.to_owned()),
            _ => None,
        };
        Some(Page { objects: objects.collect::<Option<_>>()?, next })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_at_aws_is_a_host_unless_its_name_has_a_dot() {
        let url = |region, bucket| url_of(None, region, bucket, "a b/c+d.zip").unwrap().to_string();
        assert_eq!(url("eu-west-1", "mods"), "https://mods.s3.eu-west-1.amazonaws.com/a%20b/c%2Bd.zip");
        assert_eq!(url("cn-north-1", "m.n"), "https://s3.cn-north-1.amazonaws.com.cn/m.n/a%20b/c%2Bd.zip");
    }
}
