//! The little that the relay decodes: gRPC's framing, and the top level of the two protobuf messages with schemas.

use std::collections::HashSet;

use super::cache::Part;
use crate::plugin::terraform::config::TypesInUse;

/// The fields of `GetProviderSchema.Response` are the same in protocols 5 and 6. These are its maps of resources,
/// data sources, ephemeral resources, list resources and actions.
const SCHEMA_MAPS: [u64; 5] = [2, 3, 8, 9, 11];
const SCHEMA_DIAGNOSTICS: u64 = 4;
const CAPABILITIES: u64 = 6;
/// This is `get_provider_schema_optional`, among the capabilities.
const SCHEMA_IS_OPTIONAL: u64 = 2;
const IDENTITY_MAP: u64 = 1;
const IDENTITY_DIAGNOSTICS: u64 = 2;
const MAP_KEY: u64 = 1;
/// The engine suggests a type that is fewer edits than this away from a misspelt one.
const SUGGESTED_WITHIN: usize = 3;
const HEADER: usize = 5;

struct Field<'a> {
    number: u64,
    value: &'a [u8],
    /// These are all of its bytes, as the message has them.
    whole: &'a [u8],
}

/// Returns the message as a call carries it: uncompressed, and after its length.
pub fn framed(message: &[u8]) -> Option<Vec<u8>> {
    Some([&[0][..], &u32::try_from(message.len()).ok()?.to_be_bytes(), message].concat())
}

pub fn unframed(mut frame: Vec<u8>) -> Option<Vec<u8>> {
    let [0, length @ ..] = *frame.first_chunk::<HEADER>()? else { return None };
    frame.drain(..HEADER);
    (u32::from_be_bytes(length) as usize == frame.len()).then_some(frame)
}

/// Whether it can be read, and holds no warning or error.
pub fn is_plain_answer(message: &[u8], part: Part) -> bool {
    let diagnostics = if part == Part::Schemas { SCHEMA_DIAGNOSTICS } else { IDENTITY_DIAGNOSTICS };
    fields(message).is_some_and(|fields| fields.iter().all(|field| field.number != diagnostics))
}

pub fn may_be_cached(schemas: &[u8]) -> bool {
    let capability = value_of(schemas, CAPABILITIES).and_then(|all| value_of(all, SCHEMA_IS_OPTIONAL));
    capability == Some(&[1])
}

/// Leaves out the schemas of the types that are not in use, and passes all else on as it is.
pub fn only_types_in_use(message: &[u8], part: Part, types: Option<&TypesInUse>) -> Option<Vec<u8>> {
    let maps: &[u64] = if part == Part::Schemas { &SCHEMA_MAPS } else { &[IDENTITY_MAP] };
    let named = fields(message)?.into_iter().map(|field| match maps.contains(&field.number) {
        true => Some((Some(str::from_utf8(value_of(field.value, MAP_KEY)?).ok()?), field.whole)),
        false => Some((None, field.whole)),
    });
    let named: Vec<(Option<&str>, &[u8])> = named.collect::<Option<_>>()?;
    let Some(TypesInUse { possible, declared }) = types else { return Some(message.to_vec()) };
    let offered: HashSet<&str> = named.iter().filter_map(|(name, _)| *name).collect();
    // Most of the types that this provider lacks are another provider's.
    let prefixes: HashSet<_> = offered.iter().map(|name| prefix(name)).collect();
    let absent =
        declared.iter().filter(|name| !offered.contains(name.as_str()) && prefixes.contains(prefix(name)));
    let absent: Vec<&String> = absent.collect();
    let is_near = |name: &str, other: &str| {
        name.len().abs_diff(other.len()) < SUGGESTED_WITHIN
            && strsim::levenshtein(name, other) < SUGGESTED_WITHIN
    };
    let is_needed =
        |name: &str| possible.contains(name) || absent.iter().any(|misspelt| is_near(name, misspelt));
    let kept = named.into_iter().filter(|(name, _)| name.is_none_or(is_needed));
    Some(kept.map(|(_, whole)| whole).collect::<Vec<_>>().concat())
}

fn prefix(name: &str) -> &str {
    name.split('_').next().unwrap_or(name)
}

fn value_of(message: &[u8], number: u64) -> Option<&[u8]> {
    Some(fields(message)?.into_iter().rfind(|field| field.number == number)?.value)
}

/// None for a message that is damaged.
fn fields(mut message: &[u8]) -> Option<Vec<Field<'_>>> {
    let mut fields = Vec::new();
    while !message.is_empty() {
        let mut rest = message;
        let tag = varint(&mut rest).filter(|tag| tag >> 3 != 0)?;
        let length = match tag & 7 {
            0 => rest.iter().position(|byte| *byte < 0x80)? + 1,
            1 => 8,
            2 => varint(&mut rest)?.try_into().ok()?,
            5 => 4,
            _ => return None,
        };
        let (value, rest) = rest.split_at_checked(length)?;
        fields.push(Field { number: tag >> 3, value, whole: &message[..message.len() - rest.len()] });
        message = rest;
    }
    Some(fields)
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let (own, rest) = bytes.split_at(bytes.iter().take(10).position(|byte| *byte < 0x80)? + 1);
    *bytes = rest;
    Some(own.iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field(number: u8, value: &[u8]) -> Vec<u8> {
        [&[number << 3 | 2, value.len() as u8], value].concat()
    }

    #[test]
    fn only_the_maps_of_types_lose_entries_and_a_damaged_message_is_not_served() {
        let entry =
            |number, name: &str| field(number, &[field(1, name.as_bytes()), field(2, b"schema")].concat());
        let others =
            [field(1, b"provider"), entry(7, "a_function"), field(6, &[8, 1, 16, 1]), field(12, b"new")]
                .concat();
        let needed = [entry(2, "a_used"), entry(3, "a_used"), entry(2, "a_bucket")].concat();
        let message = [&*needed, &entry(2, "a_other"), &entry(8, "a_token"), &others].concat();
        let types =
            TypesInUse { possible: ["a_used".to_owned()].into(), declared: ["a_buckt".to_owned()].into() };

        assert_eq!(
            only_types_in_use(&message, Part::Schemas, Some(&types)).unwrap(),
            [needed, others].concat()
        );
        assert_eq!(only_types_in_use(&message, Part::Schemas, None).unwrap(), message);
        assert!(may_be_cached(&message) && !may_be_cached(&field(6, &[8, 1])));
        assert!(is_plain_answer(&message, Part::Schemas) && !is_plain_answer(&field(4, b""), Part::Schemas));
        for damaged in [&message[..message.len() - 1], &[0; 9]] {
            assert!(only_types_in_use(damaged, Part::Schemas, None).is_none());
        }
        let frame = framed(&message).unwrap();
        assert_eq!([unframed(frame.clone()), unframed(frame[..9].to_vec())], [Some(message), None]);
    }
}
