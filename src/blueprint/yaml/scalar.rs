//! What a scalar means in YAML 1.1: `yes` is true, `0644` is octal, `22:22` is in base sixty.
//!
//! Dates stay text, since every reader of a value gets it as JSON.

use crate::model::{Data, Error, Integer, Result};

/// The prefix that `!!` stands for.
pub const STANDARD_TAG: &str = "tag:yaml.org,2002:";

/// A scalar with no quotes and no tag.
pub fn plain(text: String) -> Result<Data> {
    let as_word = |word: &str| {
        let capitalised =
            text.starts_with(|c: char| c.is_ascii_uppercase()) && text.get(1..) == word.get(1..);
        text.eq_ignore_ascii_case(word) && (text == word || capitalised || text == word.to_uppercase())
    };
    Ok(if text.is_empty() || text == "~" || as_word("null") {
        Data::Null
    } else if ["true", "yes", "on"].into_iter().any(as_word) {
        Data::Bool(true)
    } else if ["false", "no", "off"].into_iter().any(as_word) {
        Data::Bool(false)
    } else if let Some(number) = integer(&text)? {
        Data::Integer(number)
    } else if let Some(number) = float(&text) {
        Data::Float(number)
    } else {
        Data::Text(text)
    })
}

pub fn tagged(tag: &str, text: String) -> Result<Data> {
    let name = tag.strip_prefix(STANDARD_TAG).ok_or_else(|| unknown_tag(tag))?;
    let data = match name {
        "str" | "timestamp" => Some(Data::Text(text)),
        "null" => Some(Data::Null),
        "bool" => Some(plain(text.to_lowercase())?).filter(|data| matches!(data, Data::Bool(_))),
        "int" => integer(&text)?.map(Data::Integer),
        "float" => float(&text).or_else(|| text.replace('_', "").parse().ok()).map(Data::Float),
        _ => return Err(unknown_tag(tag)),
    };
    data.ok_or_else(|| Error::new(format!("the value does not fit its tag `!!{name}`")))
}

pub fn unknown_tag(tag: &str) -> Error {
    Error::new(format!("the YAML tag `{}` is not supported here", tag.replace(STANDARD_TAG, "!!")))
        .help("remove the tag, or put text that starts with `!` in quotes")
}

fn split_sign(text: &str) -> (&str, &str) {
    match text.strip_prefix('-') {
        Some(rest) => ("-", rest),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    }
}

fn all_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c == '_' || c.is_digit(radix))
}

/// Splits `1:30:00` into the decimal digits before the first colon, and the sixtieths after it.
fn places(text: &str) -> Option<(String, Vec<u8>)> {
    let mut parts = text.split(':');
    let first = parts.next().filter(|first| first.starts_with(|c: char| c.is_ascii_digit()))?;
    let sixtieth =
        |part: &str| part.parse().ok().filter(|n| *n < 60 && part.len() <= 2 && all_digits(part, 10));
    let rest = parts.map(sixtieth).collect::<Option<_>>()?;
    all_digits(first, 10).then(|| (first.replace('_', ""), rest))
}

fn integer(text: &str) -> Result<Option<Integer>> {
    let (sign, body) = split_sign(text);
    if !body.starts_with(|c: char| c.is_ascii_digit()) {
        return Ok(None);
    }
    let prefixed = [("0b", 2), ("0x", 16), ("0", 8)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((body.strip_prefix(prefix)?, radix)));
    let magnitude = match (prefixed, places(body)) {
        (Some((digits, radix)), _) if all_digits(digits, radix) && (radix == 8 || !digits.is_empty()) => {
            u128::from_str_radix(&format!("0{}", digits.replace('_', "")), radix).ok()
        }
        (Some(_), _) | (None, None) => return Ok(None),
        (None, Some((digits, rest))) if rest.is_empty() => {
            return Ok(Integer::parse(&format!("{sign}{digits}")));
        }
        (None, Some((first, rest))) => first.parse().ok().and_then(|first: u128| {
            rest.into_iter().try_fold(first, |sum, place| sum.checked_mul(60)?.checked_add(place.into()))
        }),
    };
    let magnitude = magnitude.ok_or_else(|| {
        Error::new("YAML reads this as a number, and it is too large").help("put it in quotes if it is text")
    })?;
    Ok(Integer::parse(&format!("{}{magnitude}", if magnitude == 0 { "" } else { sign })))
}

fn float(text: &str) -> Option<f64> {
    let (sign, body) = split_sign(text);
    let unsigned = body.len() == text.len();
    let (whole, rest) = body.split_once('.')?;
    let (fraction, exponent) = rest.split_at(rest.find(['e', 'E']).unwrap_or(rest.len()));
    let decimal =
        |whole: &str| format!("{whole}.{}{exponent}", fraction.replace('_', "")).parse::<f64>().ok();
    let magnitude = match (whole, rest) {
        ("", "inf" | "Inf" | "INF") => f64::INFINITY,
        ("", "nan" | "NaN" | "NAN") if unsigned => f64::NAN,
        _ if !all_digits(fraction, 10) => return None,
        _ if !exponent.is_empty() && !exponent[1..].starts_with(['+', '-']) => return None,
        ("", _) if unsigned && fraction.starts_with(|c: char| c.is_ascii_digit()) => decimal("0")?,
        _ => match places(whole)? {
            (digits, sixtieths) if sixtieths.is_empty() => decimal(&digits)?,
            _ if !exponent.is_empty() => return None,
            (first, sixtieths) => {
                let first: f64 = first.parse().ok()?;
                sixtieths.into_iter().fold(first, |sum, place| sum * 60.0 + f64::from(place)) + decimal("0")?
            }
        },
    };
    Some(if sign.is_empty() { magnitude } else { -magnitude })
}
