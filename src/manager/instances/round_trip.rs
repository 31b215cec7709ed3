//! Runtime properties that a client has read, changed and sent back whole, masks and all.

use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use crate::manager::Instances;
use crate::model::{Data, Error, ErrorKind, MASK, Map, Result, Reveal, Value};

/// Changes when they do. It is made from their masked form, so it tells nothing of a secret.
pub fn properties_version(properties: &Map) -> u32 {
    let hash = Sha256::digest(serde_json::to_vec(&properties.plain(Reveal::No)).unwrap_or_default());
    u32::from_be_bytes([hash[0] >> 2, hash[1], hash[2], hash[3]])
}

impl Instances<'_> {
    /// `read_at` is the version that the client has read, or one more, as `cfy` sends it. None overwrites any.
    pub fn replace_runtime_properties(
        &self,
        instance_id: &str,
        sent: &serde_json::Map<String, Json>,
        read_at: Option<u32>,
    ) -> Result<()> {
        let (deployment, instance, _lock) = self.lock_for_an_edit(instance_id)?;
        let stored = self.runtime_properties(&deployment, &instance)?;
        let version = properties_version(&stored);
        if read_at.is_some_and(|read_at| read_at != version && read_at != version + 1) {
            return Err(Error::new(format!(
                "the runtime properties of `{instance_id}` are not at that `version`"
            ))
            .kind(ErrorKind::Conflict)
            .help("read them again, and send the `version` that comes with them"));
        }
        self.audited("node_instance.update", format!("{}/{instance_id}", deployment.id))
            .replace_runtime_properties(deployment.key, &instance.id, &unmasked_map(sent, Some(&stored))?)
    }
}

fn unmasked_map(sent: &serde_json::Map<String, Json>, stored: Option<&Map>) -> Result<Map> {
    let entry = |(key, sent): (&String, &Json)| {
        let value = unmasked(sent, stored.and_then(|stored| stored.get(key)));
        Ok((key.clone(), value.map_err(|error| error.within(format!("`{key}`")))?))
    };
    sent.iter().map(entry).collect()
}

/// What comes back as it was shown stays as it is stored, and what takes the place of a marked value gets that mark.
fn unmasked(sent: &Json, stored: Option<&Value>) -> Result<Value> {
    if let Some(unchanged) = stored.filter(|stored| stored.to_json(Reveal::No) == *sent) {
        return Ok(unchanged.clone());
    }
    let value: Value = match sent {
        Json::Object(entries) => unmasked_map(entries, stored.and_then(Value::as_map))?.into(),
        Json::Array(items) => {
            // Once a list has grown or shrunk, no mask in it tells which item it stands for.
            let before = stored.and_then(Value::as_list).filter(|before| before.len() == items.len());
            let each =
                items.iter().enumerate().map(|(at, item)| unmasked(item, before.map(|before| &before[at])));
            Data::List(each.collect::<Result<_>>()?).into()
        }
        Json::String(text) if text.contains(MASK) => {
            return Err(Error::new("this is a mask, and no secret is stored in its place")
                .help("send the real value, or leave the masked one where it was"));
        }
        plain => plain.clone().into(),
    };
    let hides = |stored: &Value| stored.secret || (stored.holds_secret() && is_resized(stored, &value));
    let restricted = stored.is_some_and(|stored| stored.restricted);
    Ok(Value { secret: stored.is_some_and(hides), restricted, ..value })
}

/// When a list changes length, its secrets may have moved to any position.
fn is_resized(before: &Value, after: &Value) -> bool {
    before.as_list().zip(after.as_list()).is_some_and(|(before, after)| before.len() != after.len())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_mask_stands_for_the_stored_secret_or_is_refused() {
        let secret = |text: &str| Value::from(text).into_secret();
        let stored = Value::from(Map::from_iter([
            ("keys", vec![secret("one"), secret("two")].into()),
            ("url", "https://me:three@example.com".into()),
        ]));
        let back = |sent: Json| unmasked(&sent, Some(&stored));
        let url = format!("https://me:{MASK}@example.com");

        let changed = back(json!({"keys": [MASK, "new"], "url": url, "more": 1})).unwrap();
        assert_eq!(
            changed.to_json(Reveal::Yes),
            json!({"keys": ["one", "new"], "url": "https://me:three@example.com", "more": 1})
        );
        assert_eq!(changed.to_json(Reveal::No)["keys"], json!([MASK, MASK]));
        assert_eq!(back(json!({"keys": ["two"]})).unwrap().to_json(Reveal::No), json!({"keys": MASK}));
        for moved in [json!({"keys": [MASK]}), json!({"copy": MASK}), json!({"url": url + "/path"})] {
            assert!(back(moved).is_err());
        }
    }
}
