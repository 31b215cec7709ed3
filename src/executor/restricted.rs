//! Recognises the parts of states and sources that an operation was given, in what it logs and stores.
//!
//! A mark does not survive a script or an engine, so it is found again by the text. A script may be given a whole
//! state, which is why this keeps each text once, and none of the other spellings that a secret gets.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use crate::model::{Data, Mark, Value, headline};

/// A shorter text is too common to tell where it came from.
const SHORTEST: usize = 4;
/// A shorter text is recognised only as a whole value.
const SHORTEST_SEARCHED: usize = 8;

/// The texts from states and sources that an operation was given, kept so that they can be recognised again.
#[derive(Default)]
pub struct RestrictedTexts {
    /// The texts are indexed by their last bytes, since ids and ARNs begin alike.
    by_ending: HashMap<Vec<u8>, HashSet<String>>,
}

impl RestrictedTexts {
    /// Leaves out what `value` also holds in public, as a Module's properties hold its outputs beside its state.
    pub fn learn(&mut self, value: &Value) {
        if !holds_restricted(value) {
            return;
        }
        let (mut public, mut restricted) = (HashSet::new(), HashSet::new());
        sort_texts(value, Mark::Public, &mut public, &mut restricted);
        for text in restricted.difference(&public) {
            self.by_ending.entry(ending(text).to_vec()).or_default().insert(text.to_string());
        }
    }

    pub fn mark(&self, value: &mut Value) {
        if self.by_ending.is_empty() || value.mark() != Mark::Public {
            return;
        }
        let is_in_a_key = value.as_map().is_some_and(|map| map.names().any(|key| self.is_found_in(key)));
        if is_in_a_key || text_of(value).is_some_and(|text| self.is_found_in(&text)) {
            return value.restrict();
        }
        value.children_mut().for_each(|child| self.mark(child));
    }

    /// Gives a message another headline if its own quotes one of the texts.
    pub fn with_public_headline(&self, message: String) -> String {
        match self.is_found_in(headline(&message)) {
            true => format!("This quotes a state or a source:\n{message}"),
            false => message,
        }
    }

    fn is_found_in(&self, text: &str) -> bool {
        let endings = text.as_bytes().windows(SHORTEST_SEARCHED).chain([ending(text)]);
        endings.filter_map(|ending| self.by_ending.get(ending)).flatten().any(|known| text.contains(known))
    }
}

fn holds_restricted(value: &Value) -> bool {
    value.restricted || value.children().any(holds_restricted)
}

fn sort_texts<'a>(
    value: &'a Value,
    around: Mark,
    public: &mut HashSet<Cow<'a, str>>,
    restricted: &mut HashSet<Cow<'a, str>>,
) {
    let (mark, text) = (value.mark().max(around), text_of(value).filter(|text| text.len() >= SHORTEST));
    match mark {
        Mark::Public | Mark::Undecided => public.extend(text),
        Mark::Restricted | Mark::UndecidedAndRestricted => restricted.extend(text),
        Mark::Secret => return,
    }
    value.children().for_each(|child| sort_texts(child, mark, public, restricted));
}

fn text_of(value: &Value) -> Option<Cow<'_, str>> {
    match &value.data {
        Data::Text(text) => Some(text.trim().into()),
        Data::Integer(number) => Some(number.to_string().into()),
        _ => None,
    }
}

fn ending(text: &str) -> &[u8] {
    &text.as_bytes()[text.len().saturating_sub(SHORTEST_SEARCHED)..]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::{Reveal, WITHHELD};

    #[test]
    fn a_part_of_a_state_is_recognised_unless_it_is_an_output_too() {
        let state =
            Value::from(json!(["vpc-0a1b2c3d", "10.0.0.17", "prod", 5432])).with_mark(Mark::Restricted);
        let mut texts = RestrictedTexts::default();
        texts.learn(&vec![state, "10.0.0.17".into()].into());
        let mut made = Value::from(
            json!(["in vpc-0a1b2c3d now", {"vpc-0a1b2c3d": 1}, "prod", 5432, "product", "10.0.0.17"]),
        );
        texts.mark(&mut made);
        assert_eq!(
            made.to_json(Reveal::Public),
            json!([WITHHELD, WITHHELD, WITHHELD, WITHHELD, "product", "10.0.0.17"])
        );
    }
}
