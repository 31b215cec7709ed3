//! Tells which form a state file has, and answers questions about a whole one without two trees of it in memory.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value as Json};

use crate::model::{BlobId, Error, Result, from_deep_json};

/// The format of Terraform 0.12 and later, and of OpenTofu.
const FORMAT: u64 = 4;

/// A state file in a form that kedge knows.
pub struct StateFile {
    pub content: Vec<u8>,
    pub identity: Identity,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Form {
    Plain {
        /// The number of managed resource instances.
        resources: usize,
    },
    /// Encrypted by OpenTofu. Only the engine can tell what is in it.
    Encrypted,
}

/// The keys that tell the forms apart.
#[derive(Deserialize)]
struct Header {
    version: Option<Json>,
    encrypted_data: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Summary {
    version: Option<Json>,
    encrypted_data: Option<IgnoredAny>,
    lineage: String,
    serial: u64,
    #[serde(default)]
    resources: Vec<Resource>,
}

#[derive(Deserialize)]
struct Resource {
    mode: Mode,
    instances: Vec<IgnoredAny>,
}

/// The kinds of resource, in a state or a plan.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Managed,
    Data,
    Ephemeral,
}

impl StateFile {
    /// None for a file that is empty or is no JSON, as a write that was cut short leaves it.
    /// JSON in a form that kedge does not know is an error.
    pub fn read(content: Vec<u8>) -> Result<Option<Self>> {
        let summary: Summary = match serde_json::from_slice(&content) {
            Ok(summary) => summary,
            Err(error) if error.is_data() => {
                let header = serde_json::from_slice(&content).ok();
                return Err(unknown_form(&header.and_then(objection_to_header).unwrap_or(error.to_string())));
            }
            Err(_) => return Ok(None),
        };
        let Summary { version, encrypted_data, lineage, serial, resources } = summary;
        if let Some(objection) = objection_to_header(Header { version, encrypted_data }) {
            return Err(unknown_form(&objection));
        }
        let managed = resources.iter().filter(|resource| resource.mode == Mode::Managed);
        let form = match encrypted_data {
            Some(_) => Form::Encrypted,
            None => Form::Plain { resources: managed.map(|resource| resource.instances.len()).sum() },
        };
        Ok(Some(Self { content, identity: Identity { lineage, serial }, form }))
    }

    /// For content that no kill can have cut short, such as what is stored.
    pub fn read_whole(content: Vec<u8>) -> Result<Self> {
        Self::read(content)?.ok_or_else(|| unknown_form("it is not JSON"))
    }

    /// The content, if kedge can read the resources in it.
    pub fn into_plain(self) -> Result<Vec<u8>> {
        match self.form {
            Form::Plain { .. } => Ok(self.content),
            Form::Encrypted => Err(Error::new("cannot read the state: OpenTofu has encrypted it")),
        }
    }
}

fn objection_to_header(Header { version, encrypted_data }: Header) -> Option<String> {
    match (version, encrypted_data) {
        (None, Some(_)) => None,
        (None, None) => Some("it has no `version`".to_owned()),
        (Some(version), _) => (version != FORMAT).then(|| format!("its version is {version}, not {FORMAT}")),
    }
}

fn unknown_form(why: &str) -> Error {
    Error::new(format!("the state has a form that kedge does not know: {why}"))
        .help("if a newer engine has written it, upgrade kedge")
}

#[derive(Clone)]
pub struct Identity {
    pub lineage: String,
    pub serial: u64,
}

impl Identity {
    /// Whether it is the same state as `earlier`, at that serial or a later one.
    pub fn follows(&self, earlier: &Self) -> bool {
        self.lineage == earlier.lineage && self.serial >= earlier.serial
    }
}

pub fn is_encrypted_state(content: &[u8]) -> bool {
    StateFile::read_whole(content.to_vec()).is_ok_and(|state| state.form == Form::Encrypted)
}

/// Why `content` is no state in the format of Terraform 0.12 and later. What passes, every reader here can read.
pub fn objection_to_state(content: &[u8]) -> Option<String> {
    #[derive(Deserialize)]
    #[expect(dead_code, reason = "most fields are read only to check their types")]
    #[serde(expecting = "an object")]
    struct State {
        version: u8,
        lineage: String,
        serial: u64,
        #[serde(default)]
        outputs: Object,
        resources: Vec<Resource>,
        /// Without it, serde would take a list for the struct, and skip unknown keys' text unchecked.
        #[serde(flatten)]
        rest: Object,
    }

    #[derive(Deserialize)]
    #[expect(dead_code, reason = "the fields are read only to check their types")]
    #[serde(expecting = "an object")]
    struct Resource {
        mode: Mode,
        r#type: String,
        name: String,
        instances: Vec<Object>,
        #[serde(flatten)]
        rest: Object,
    }

    /// Read whole, and dropped.
    #[derive(Default, Deserialize)]
    #[serde(from = "Map<String, Json>")]
    struct Object;

    impl From<Map<String, Json>> for Object {
        fn from(_: Map<String, Json>) -> Self {
            Self
        }
    }

    match serde_json::from_slice(content) {
        Ok(Header { encrypted_data: Some(_), .. }) => {
            return Some("OpenTofu has encrypted it, and `tofu state pull` prints it decrypted".to_owned());
        }
        Ok(header) if header.version.as_ref().is_some_and(|version| *version != FORMAT) => {
            return objection_to_header(header);
        }
        _ => {}
    }
    match from_deep_json(content) {
        Err(error) => Some(error.to_string()),
        Ok(State { lineage, .. }) => lineage.is_empty().then(|| "its lineage is empty".to_owned()),
    }
}

/// Whether `part` of each is the same, whatever their layout and the order of their keys.
pub fn are_alike(states: [&[u8]; 2], part: fn(&mut Json) -> Json) -> bool {
    let canonical = |state| {
        let mut part = part(&mut from_deep_json(state).ok()?);
        part.sort_all_objects();
        Some(BlobId::of(part.to_string().as_bytes()))
    };
    states[0] == states[1] || canonical(states[0]).is_some_and(|first| Some(first) == canonical(states[1]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn form(text: &str) -> Result<Option<Form>, String> {
        let file = StateFile::read(text.into()).map_err(|error| error.message().to_owned())?;
        Ok(file.map(|file| file.form))
    }

    #[test]
    fn each_form_is_told_apart_and_an_unknown_one_is_named() {
        let plain = r#"{"version": 4, "lineage": "l", "serial": 1, "resources": [
            {"mode": "managed", "instances": [{}, {}]}, {"mode": "data", "instances": [{}]},
            {"mode": "ephemeral", "instances": [{}]}]}"#;
        assert_eq!(form(plain), Ok(Some(Form::Plain { resources: 2 })));
        let envelope =
            r#"{"serial": 2, "lineage": "l", "encrypted_data": "AA==", "encryption_version": "v0"}"#;
        assert_eq!(form(envelope), Ok(Some(Form::Encrypted)));
        for end in 0..plain.len() {
            assert_eq!(form(&plain[..end]), Ok(None), "{end}");
        }
        for (text, named) in [
            (plain.replace(": 4", ": 5"), "its version is 5, not 4"),
            (r#"{"version": 5, "resources": {}}"#.to_owned(), "its version is 5, not 4"),
            (r#"{"lineage": "l", "serial": 1, "sealed": "AA=="}"#.to_owned(), "it has no `version`"),
            (plain.replace("data", "virtual"), "unknown variant `virtual`"),
            (plain.replace("instances", "objects"), "missing field `instances`"),
        ] {
            assert!(form(&text).is_err_and(|said| said.contains(named)), "{text}");
        }
    }
}
