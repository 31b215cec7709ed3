//! Fills a Module's runtime properties, and the secrets that its outputs go to, from what is stored.

use base64::prelude::{BASE64_STANDARD, Engine as _};

use super::Module;
use super::record::Applied;
use crate::model::{Context, Error, Result, Value, suggestion};
use crate::plugin::fields::as_text;
use crate::plugin::terraform::state::publish_state;

impl Module<'_> {
    /// Returns what is sensitive in the state.
    pub(super) fn publish(&mut self) -> Result<Value> {
        if (self.recorder.skips_storage && self.recorder.content().is_none())
            || self.recorder.encrypted().is_some()
        {
            return Ok(Value::null());
        }
        let applied = self.record.applied.as_ref();
        let declared = applied.map_or(&[][..], |applied| &applied.outputs);
        let sensitive = publish_state(
            self.recorder.content(),
            declared,
            &self.record.lost_outputs,
            &self.secrets,
            self.published,
        )?;
        self.host.conceal(&sensitive);

        if let Some(Applied { values, .. }) = applied
            && let Some(outputs) = self.published.get_mut("outputs")
        {
            let names: Vec<String> =
                outputs.as_map().into_iter().flat_map(|outputs| outputs.names()).map(str::to_owned).collect();
            for (name, output) in names.iter().zip(outputs.children_mut()) {
                let is_sensitive = output.get("sensitive").and_then(Value::as_bool) == Some(true);
                let is_stored = values.output_secrets.contains(name);
                output.secret = is_sensitive && (values.obfuscate_sensitive || is_stored);
                output.get_mut("value").into_iter().for_each(|value| value.secret |= is_stored);
            }
        }
        let mut untracked =
            Value::from(serde_json::to_value(&self.record.untracked).context(|| "cannot list resources")?);
        self.secrets.mark(&mut untracked);
        self.published.insert(crate::plugin::UNTRACKED_RESOURCES, untracked);
        self.published
            .extend(self.record.last_location.clone().map(|location| ("last_source_location", location)));
        Ok(sensitive)
    }

    /// Apart from the rest, since it is large and changes only with an apply.
    pub(super) fn publish_source(&mut self) -> Result<()> {
        if let Some(Applied { snapshot, .. }) = &self.record.applied {
            self.published
                .insert("terraform_source", BASE64_STANDARD.encode(snapshot.zip_of_location(self.host)?));
            self.published
                .insert("source_commit", snapshot.commit.as_deref().map(Value::from).unwrap_or_default());
        }
        Ok(())
    }

    /// `store_output_secrets`, after `publish`.
    pub(super) fn store_output_secrets(&self) -> Result<()> {
        let (Some(applied), Some(outputs)) =
            (&self.record.applied, self.published.get("outputs").and_then(Value::as_map))
        else {
            return Ok(());
        };
        applied.values.output_secrets.iter().try_for_each(|(name, key)| {
            let value = outputs.get(&name.text).and_then(|output| output.get("value")).ok_or_else(|| {
                Error::new(format!(
                    "`store_output_secrets` names `{}`, and the module has no such output",
                    name.text
                ))
                .help(suggestion(&name.text, outputs.names(), "outputs"))
            })?;

            self.host.write_secret(&as_text(key), &as_text(value))
        })
    }
}
