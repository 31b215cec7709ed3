//! Which of a backend's settings say where its state is.
//!
//! A setting counts as part of the address unless it is known not to be. Refusing a harmless change costs a
//! migration, while missing a move would leave resources behind.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};
use url::Url;

use crate::model::BlobId;

/// The options that are known to name a state. Only their values are ever shown.
const NAMES: &str =
    "address bucket container_name hostname key namespace organization path prefix schema_name
    secret_suffix storage_account_name table_name workspace_key_prefix workspaces";

/// A kind of backend, one of its `NAMES`, and the variable that stands in for that option.
const VARIABLES: &[(&str, &str, &str)] = &[
    ("cloud", "hostname", "TF_CLOUD_HOSTNAME"),
    ("cloud", "organization", "TF_CLOUD_ORGANIZATION"),
    ("http", "address", "TF_HTTP_ADDRESS"),
    ("kubernetes", "namespace", "KUBE_NAMESPACE"),
    ("pg", "schema_name", "PG_SCHEMA_NAME"),
    ("pg", "table_name", "PG_TABLE_NAME"),
];

/// Writing one of these out moves nothing.
const DEFAULTS: &[(&str, &str, &str)] = &[
    ("cloud", "hostname", "app.terraform.io"),
    ("cos", "key", "terraform.tfstate"),
    ("kubernetes", "namespace", "default"),
    ("oci", "key", "terraform.tfstate"),
    ("oci", "workspace_key_prefix", "tf-state-env"),
    ("oss", "key", "terraform.tfstate"),
    ("oss", "prefix", "env:"),
    ("pg", "schema_name", "terraform_remote_state"),
    ("pg", "table_name", "states"),
    ("remote", "hostname", "app.terraform.io"),
    ("s3", "workspace_key_prefix", "env:"),
];

/// The options and variables that choose a server. A server can get a new name, so only its state tells of a move.
const SERVERS: &[(&str, &str)] = &[
    ("azurerm", "endpoint environment metadata_host ARM_ENVIRONMENT ARM_METADATA_HOST ARM_METADATA_HOSTNAME"),
    ("consul", "datacenter scheme CONSUL_HTTP_ADDR CONSUL_NAMESPACE CONSUL_PARTITION"),
    ("cos", "domain endpoint region TENCENTCLOUD_DOMAIN TENCENTCLOUD_ENDPOINT TENCENTCLOUD_REGION"),
    ("etcdv3", "endpoints"),
    (
        "gcs",
        "storage_custom_endpoint universe_domain GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT
         GOOGLE_BACKEND_UNIVERSE_DOMAIN GOOGLE_STORAGE_CUSTOM_ENDPOINT",
    ),
    ("http", "headers"),
    (
        "kubernetes",
        "config_context config_context_cluster config_path config_paths host in_cluster_config load_config_file
         KUBE_CONFIG_PATH KUBE_CONFIG_PATHS KUBE_CTX KUBE_CTX_CLUSTER KUBE_HOST KUBE_IN_CLUSTER_CONFIG
         KUBE_LOAD_CONFIG_FILE",
    ),
    ("oci", "config_file_profile region CLIENT_HOST_OVERRIDES OCI_REGION OCI_region"),
    (
        "oss",
        "endpoint region ALIBABA_CLOUD_OSS_ENDPOINT ALIBABA_CLOUD_REGION ALICLOUD_DEFAULT_REGION
         ALICLOUD_OSS_ENDPOINT ALICLOUD_REGION OSS_ENDPOINT",
    ),
    ("pg", "conn_str PG_CONN_STR PGDATABASE PGHOST PGHOSTADDR PGPORT PGSERVICE"),
    ("s3", "endpoint endpoints AWS_ENDPOINT_URL AWS_ENDPOINT_URL_S3 AWS_S3_ENDPOINT"),
];

/// The options that say how to log in, connect, lock or encrypt. An S3 bucket's name and an Azure storage account's
/// are unique, so a region or a subscription cannot lead to another.
const NO_ADDRESS: &[(&str, &str)] = &[
    (
        "azurerm",
        "access_key ado_pipeline_service_connection_id ado_service_connection_id client_certificate
         client_certificate_path client_id client_id_file_path client_secret client_secret_file_path
         customer_provided_key encryption_scope lookup_blob_endpoint msi_endpoint oidc_request_url
         oidc_token_file_path resource_group_name snapshot subscription_id tenant_id timeout_seconds
         use_aks_workload_identity use_azuread_auth use_cli use_microsoft_graph use_msi use_oidc",
    ),
    ("consul", "ca_file cert_file gzip http_auth key_file lock"),
    (
        "cos",
        "accelerate acl assume_role cam_role_name encrypt profile secret_id secret_key shared_credentials_dir",
    ),
    ("etcdv3", "cacert_path cert_path key_path lock max_request_bytes username"),
    (
        "gcs",
        "credentials encryption_key impersonate_service_account impersonate_service_account_delegates
         kms_encryption_key",
    ),
    (
        "http",
        "client_ca_certificate_pem client_certificate_pem client_private_key_pem lock_address lock_method retry_max
         retry_wait_max retry_wait_min skip_cert_verification unlock_address unlock_method update_method username",
    ),
    ("inmem", "lock_id"),
    (
        "kubernetes",
        "client_certificate client_key cluster_ca_certificate config_context_auth_info exec insecure labels
         proxy_url username",
    ),
    (
        "oci",
        "auth fingerprint kms_key_id private_key private_key_path sse_customer_algorithm sse_customer_key
         sse_customer_key_sha256 tenancy_ocid user_ocid",
    ),
    (
        "oss",
        "access_key acl assume_role assume_role_policy assume_role_role_arn assume_role_session_expiration
         assume_role_session_name ecs_role_name encrypt profile secret_key shared_credentials_file sts_endpoint
         tablestore_endpoint tablestore_instance_name tablestore_table",
    ),
    ("pg", "index_name skip_index_creation skip_schema_creation skip_table_creation"),
    (
        "s3",
        "access_key acl allowed_account_ids assume_role assume_role_duration_seconds assume_role_policy
         assume_role_policy_arns assume_role_tags assume_role_transitive_tag_keys assume_role_with_web_identity
         custom_ca_bundle dynamodb_endpoint dynamodb_table ec2_metadata_service_endpoint
         ec2_metadata_service_endpoint_mode encrypt external_id forbidden_account_ids force_path_style http_proxy
         https_proxy iam_endpoint insecure kms_key_id lock_tags max_retries no_proxy profile region retry_mode
         role_arn secret_key session_name shared_config_files shared_credentials_file shared_credentials_files
         skip_credentials_validation skip_metadata_api_check skip_region_validation skip_requesting_account_id
         skip_s3_checksum sse_customer_key state_tags sts_endpoint sts_region use_dualstack_endpoint
         use_fips_endpoint use_legacy_workflow use_lockfile use_path_style",
    ),
];

/// In any backend, an option whose name ends like this is no address.
const NO_ADDRESS_ENDINGS: [&str; 3] = ["password", "timeout", "token"];
/// A parameter of a URL or a connection string, or a header, whose name has one of these chooses no server.
const NO_SERVER_PARTS: &str =
    "api-key api_key apikey auth cookie credential expires password secret sig ssl timeout token";

/// All of a backend's settings that bear on where its state is. It holds no secret.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Address {
    /// Without those that have their default. The value of an option that kedge does not know is a hash.
    pub options: BTreeMap<String, Json>,
    /// A hash of what chooses the server.
    pub server: BlobId,
}

impl Address {
    pub fn of(
        kind: &str,
        config: &Map<String, Json>,
        has_workspace: bool,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Self {
        let variable = |name: &str| variable(name).filter(|value| !value.is_empty()).map(Json::from);
        let mut given: BTreeMap<&str, Json> =
            config.iter().filter_map(|(name, value)| Some((name.as_str(), if_set(value)?))).collect();
        for (_, option, name) in VARIABLES.iter().filter(|(of, ..)| *of == kind) {
            if !given.contains_key(option) {
                given.extend(variable(name).map(|value| (*option, value)));
            }
        }
        // Its other endpoints are for locks and logins.
        if let Some(endpoints) = given.remove("endpoints") {
            given.extend(
                if kind == "s3" { if_set(&endpoints["s3"]) } else { Some(endpoints) }
                    .map(|own| ("endpoints", own)),
            );
        }

        let mut server: Vec<Json> = words(SERVERS, kind)
            .filter_map(|name| match name.starts_with(char::is_uppercase) {
                true => variable(name),
                false => given.remove(name),
            })
            .filter_map(|value| if_set(&without_logins(value)))
            .collect();
        // A query may name the state, or only log in.
        let address = given.get("address").and_then(|address| Url::parse(address.as_str()?).ok());
        server.extend(address.map(|url| parameters(&url)).filter(|query| !query.is_empty()).map(Json::from));

        given.retain(|name, _| {
            !words(NO_ADDRESS, kind).any(|known| known == *name)
                && !NO_ADDRESS_ENDINGS.iter().any(|ending| name.ends_with(ending))
        });
        let options = given.into_iter().map(|(name, value)| match is_shown(name) {
            true => (name.to_owned(), value),
            false => (name.to_owned(), BlobId::of(value.to_string().as_bytes()).0.into()),
        });
        Self {
            options: normalised(kind, has_workspace, options),
            server: BlobId::of(Json::from(server).to_string().as_bytes()),
        }
    }
}

pub fn is_shown(option: &str) -> bool {
    NAMES.split_whitespace().any(|name| name == option)
}

/// Leaves out what makes no difference to which state the options name, and with that every login.
pub fn normalised(
    kind: &str,
    has_workspace: bool,
    options: impl IntoIterator<Item = (String, Json)>,
) -> BTreeMap<String, Json> {
    let counts = |(name, value): &(String, Json)| {
        let is_default = value.as_str().is_some_and(|value| DEFAULTS.contains(&(kind, name, value)));
        !is_default && (has_workspace || name != "workspace_key_prefix")
    };
    let plain = |(name, value): (String, Json)| {
        let value = match value.as_str().filter(|_| name == "address") {
            Some(address) => without_login_and_query(address).into(),
            None => if_set(&value)?,
        };
        Some((name, value))
    };
    options.into_iter().filter_map(plain).filter(counts).collect()
}

fn words(table: &'static [(&str, &str)], kind: &str) -> impl Iterator<Item = &'static str> {
    table.iter().filter(move |(of, _)| *of == kind).flat_map(|(_, names)| names.split_whitespace())
}

/// Without the parts that are not set, of which a new engine lists more.
fn if_set(value: &Json) -> Option<Json> {
    match value {
        Json::Null => None,
        Json::String(text) => (!text.is_empty()).then(|| value.clone()),
        Json::Array(items) => Some(items.iter().filter_map(if_set).collect::<Vec<_>>())
            .filter(|items| !items.is_empty())
            .map(Json::from),
        Json::Object(entries) => {
            let set = entries.iter().filter_map(|(name, value)| Some((name.clone(), if_set(value)?)));
            Some(set.collect::<Map<_, _>>()).filter(|entries| !entries.is_empty()).map(Json::from)
        }
        _ => Some(value.clone()),
    }
}

fn without_login_and_query(address: &str) -> String {
    let Some(mut url) = Url::parse(address).ok().filter(Url::has_host) else { return address.to_owned() };
    url.set_query(None);
    url.set_fragment(None);
    // Only a URL without a host refuses these.
    url.set_username("").and(url.set_password(None)).ok();
    url.into()
}

/// For a URL, a connection string of `name=value` pairs, or a map of headers.
fn without_logins(value: Json) -> Json {
    match value {
        Json::Object(entries) => entries.into_iter().filter(|(name, _)| may_choose_server(name)).collect(),
        Json::String(text) => match Url::parse(&text).ok().filter(Url::has_host) {
            Some(url) => [vec![without_login_and_query(&text)], parameters(&url)].concat().into(),
            None => {
                let pairs = shlex::split(&text).unwrap_or_else(|| vec![text]).into_iter();
                pairs
                    .filter(|pair| pair.split_once('=').is_none_or(|(name, _)| may_choose_server(name)))
                    .collect()
            }
        },
        other => other,
    }
}

fn parameters(url: &Url) -> Vec<String> {
    let pairs = url.query_pairs().filter(|(name, _)| may_choose_server(name));
    pairs.map(|(name, value)| format!("{name}={value}")).collect()
}

fn may_choose_server(name: &str) -> bool {
    !NO_SERVER_PARTS.split_whitespace().any(|part| name.to_lowercase().contains(part))
}
