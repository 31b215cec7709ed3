//! Wording that messages share: near misses, lists and counts.

const MOST_LISTED: usize = 12;
/// Comparing two names takes time in proportion to the product of their lengths.
const LONGEST_COMPARED: usize = 255;

/// The known name that `name` is most likely a slip for.
pub fn closest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > LONGEST_COMPARED {
        return None;
    }
    let tolerance = (name.chars().count() / 3).clamp(1, 4);
    let name = name.to_lowercase();
    known
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= 2 * tolerance)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerance && *distance < name.chars().count())
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

/// "did you mean `x`?", or else what there is to choose from. `plural` names the kind: "inputs".
pub fn suggestion<'a>(name: &str, known: impl IntoIterator<Item = &'a str>, plural: &str) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    // A list that is cut short might hide it.
    let mut longer = known.iter().copied().filter(|own| known.len() > MOST_LISTED && own.starts_with(name));
    match closest(name, known.iter().copied()).or_else(|| longer.next().filter(|_| longer.next().is_none())) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if known.is_empty() => format!("there are no {plural}"),
        None => format!("the {plural} are {}", listing(known)),
    }
}

/// "`a`, `b`, `c`", cut short if long.
pub fn listing<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<String> =
        names.by_ref().take(MOST_LISTED).map(|name| super::in_backticks(name.as_ref())).collect();
    match names.count() {
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// "1 resource", "2 resources".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
