//! What every route takes to shape its answer, and the pages that lists come in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The parameters of any route that answers with objects.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Shaping {
    /// Only these keys, with commas between them.
    pub _include: Vec<String>,
    /// Unmask secrets. Only an admin may ask for it.
    pub _reveal: bool,
}

/// The parameters of any list.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Paging {
    pub _offset: usize,
    pub _size: Option<usize>,
    /// Keys with commas between them. A `-` before one reverses it.
    pub _sort: Vec<String>,
    pub _search: Option<String>,
    pub _get_all_results: bool,
    /// There is one tenant, so this adds nothing.
    pub _all_tenants: bool,
}

/// The parameter that limits a list to some deployments.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct OfDeployments {
    pub deployment_id: Vec<String>,
}

/// One page of a list.
#[derive(Serialize, JsonSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub metadata: Metadata,
}

/// Where a page lies in its list.
#[derive(Serialize, JsonSchema)]
pub struct Metadata {
    pub pagination: Pagination,
    /// Cloudify counts here what a stored filter has left out.
    pub filtered: Option<usize>,
}

/// The size of a list, and the part of it that was asked for.
#[derive(Serialize, JsonSchema)]
pub struct Pagination {
    pub total: usize,
    pub size: usize,
    pub offset: usize,
}
