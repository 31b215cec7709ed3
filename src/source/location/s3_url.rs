//! Reads the engines' form of a location in S3: `s3::https://HOST/BUCKET/KEY?OPTIONS`.

use percent_encoding::percent_decode_str;
use url::Url;

use super::query::Query;
use crate::model::{Error, Result};
use crate::source::address::Address;
use crate::source::aws::{BucketOptions, is_region};
use crate::source::login::Login;

const AWS_DOMAINS: [&str; 2] = [".amazonaws.com", ".amazonaws.com.cn"];

pub fn read(url: &Url, query: &mut Query) -> Result<(Address, BucketOptions, Option<Login>)> {
    let path = percent_decode_str(url.path()).decode_utf8_lossy();
    let mut place = path.trim_start_matches('/').to_owned();
    let mut options = BucketOptions {
        endpoint: None,
        region: query.take("region"),
        version: query.take("version"),
        profile: query.take("aws_profile"),
    };
    match AWS_DOMAINS.iter().find_map(|domain| url.host_str()?.strip_suffix(domain)) {
        Some(name) => {
            let (bucket, region) = bucket_and_region(name).ok_or_else(|| {
                Error::new(format!("`{name}` at AWS is not an address of S3"))
                    .help("write `s3::https://BUCKET.s3.REGION.amazonaws.com/KEY`, or `s3://BUCKET/KEY`")
            })?;
            options.region = region.or(options.region);
            if !bucket.is_empty() {
                place = format!("{bucket}/{place}");
            }
        }
        None => options.endpoint = url.join("/").ok(),
    }
    if let Some(region) = options.region.as_ref().filter(|region| !is_region(region)) {
        return Err(
            Error::new(format!("`{region}` is not an AWS region")).help("give a name such as `eu-west-1`")
        );
    }
    let [id, secret, token] =
        ["aws_access_key_id", "aws_access_key_secret", "aws_access_token"].map(|name| query.take(name));
    let login = (id.is_some() || secret.is_some() || token.is_some()).then(|| Login {
        username: id.unwrap_or_default(),
        password: secret.unwrap_or_default().into(),
        token: token.map(Into::into),
        ssh_key: None,
    });
    query.refuse_rest("an `s3::` location", "remove it")?;
    Ok((Address::parse(&format!("s3://{place}"))?.0, options, login))
}

/// `name` is `[BUCKET.]s3[-REGION|.REGION]`. The bucket is empty if it is in the path.
fn bucket_and_region(name: &str) -> Option<(String, Option<String>)> {
    let labels: Vec<&str> = name.split('.').collect();
    let service = labels.iter().rposition(|label| *label == "s3" || label.starts_with("s3-"))?;
    let region = labels[service + 1..].last().copied().or(labels[service].strip_prefix("s3-"));
    Some((labels[..service].join("."), region.map(str::to_owned)))
}
