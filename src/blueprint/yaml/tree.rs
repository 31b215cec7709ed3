//! Builds a value from parser events, expanding aliases and merge keys on the way.
//!
//! It trusts the events to be within bounds.

use std::collections::HashMap;

use libyaml_safer::{EventData, ScalarStyle};

use super::near_miss::{self, TextPlace};
use super::scalar;
use crate::model::{Data, Error, Key, Map, Result, Reveal, Span, Value, suggestion};

#[derive(Default)]
pub struct Tree {
    /// The lists and maps that have started but not ended, outermost first.
    open: Vec<Open>,
    anchors: HashMap<String, Value>,
    document: Option<Value>,
}

struct Open {
    anchor: Option<String>,
    start: Span,
    is_map: bool,
    /// For a map, keys and values in turn.
    items: Vec<Value>,
    /// The places in `items` of a bare `<<`.
    merge_marks: Vec<usize>,
}

impl Tree {
    pub fn take(&mut self, event: EventData, span: Span) -> Result<()> {
        match event {
            EventData::DocumentStart { .. } if self.document.is_some() => {
                Err(Error::new("the file holds more than one YAML document")
                    .at(Some(&span), "a second one starts here")
                    .help("remove this `---`, or split the file"))
            }
            EventData::Scalar { anchor, tag, value, style, .. } => {
                let bare = tag.as_deref().map_or(style == ScalarStyle::Plain, |tag| tag == "!");
                if let Some(parent) = self.open.last_mut().filter(|_| bare && value == "<<") {
                    parent.merge_marks.push(parent.items.len());
                }
                if bare {
                    near_miss::in_text(&value, &span, self.role())?;
                }
                let data = match tag {
                    _ if bare => scalar::plain(value),
                    Some(tag) => scalar::tagged(&tag, value),
                    None => Ok(Data::Text(value)),
                };
                self.add(data.map_err(|error| error.at(Some(&span), "here"))?, span, anchor)
            }
            EventData::Alias { anchor } => self.alias(&anchor, &span),
            EventData::SequenceStart { anchor, tag, .. } => self.start(anchor, tag, "seq", span),
            EventData::MappingStart { anchor, tag, .. } => self.start(anchor, tag, "map", span),
            EventData::SequenceEnd => self.end(&span, |items, _| Ok(Data::List(items))),
            EventData::MappingEnd => self.end(&span, |items, marks| build_map(items, marks).map(Data::Map)),
            _ => Ok(()),
        }
    }

    pub fn finish(self) -> Value {
        self.document.unwrap_or_default()
    }

    fn start(&mut self, anchor: Option<String>, tag: Option<String>, kind: &str, start: Span) -> Result<()> {
        if let Some(tag) =
            tag.filter(|tag| tag != "!" && tag.strip_prefix(scalar::STANDARD_TAG) != Some(kind))
        {
            return Err(scalar::unknown_tag(&tag).at(Some(&start), "here"));
        }
        self.open.push(Open {
            anchor,
            start,
            is_map: kind == "map",
            items: Vec::new(),
            merge_marks: Vec::new(),
        });
        Ok(())
    }

    fn end(&mut self, end: &Span, build: fn(Vec<Value>, &[usize]) -> Result<Data>) -> Result<()> {
        let Some(Open { anchor, start, items, merge_marks, .. }) = self.open.pop() else { return Ok(()) };
        // A block has no closing bracket: its end event is at the next token, past any comments.
        let last_item = items.last().and_then(|item| item.span.as_ref()).filter(|_| end.bytes().is_empty());
        let span = Span::new(&start.file, start.bytes().start..last_item.unwrap_or(end).bytes().end);
        self.add(build(items, &merge_marks)?, span, anchor)
    }

    fn alias(&mut self, name: &str, span: &Span) -> Result<()> {
        let Some(value) = self.anchors.get(name) else {
            let mut known: Vec<_> = self.anchors.keys().map(String::as_str).collect();
            known.sort_unstable();
            return Err(Error::new(format!("no anchor `&{name}` is complete before this alias"))
                .at(Some(span), "unknown alias")
                .help(suggestion(name, known, "anchors")));
        };
        self.place(Value { span: Some(span.clone()), ..value.clone() });
        Ok(())
    }

    fn add(&mut self, data: Data, span: Span, anchor: Option<String>) -> Result<()> {
        let value = Value { span: Some(span.clone()), ..data.into() };
        if let Some(name) = anchor {
            if let Some(first) = self.anchors.get(&name) {
                return Err(Error::new(format!("the anchor `&{name}` is defined twice"))
                    .at(Some(&span), "again here")
                    .at(first.span.as_ref(), "first here")
                    .help("rename one of them"));
            }
            self.anchors.insert(name, value.clone());
        }
        self.place(value);
        Ok(())
    }

    fn place(&mut self, value: Value) {
        match self.open.last_mut() {
            Some(parent) => parent.items.push(value),
            None => self.document = Some(value),
        }
    }

    /// What the next scalar will be to its parent.
    fn role(&self) -> TextPlace {
        match self.open.last().filter(|parent| parent.is_map).map(|map| map.items.as_chunks::<2>().1) {
            Some([]) => TextPlace::Key,
            Some([key]) if key.as_str() == Some("description") => TextPlace::Prose,
            _ => TextPlace::Value,
        }
    }
}

/// A map's own keys beat merged ones wherever they stand. Of two equal keys the last wins.
fn build_map(items: Vec<Value>, merge_marks: &[usize]) -> Result<Map> {
    let (mut merged, mut own) = (Map::new(), Map::with_capacity(items.len() / 2));
    let mut items = items.into_iter().enumerate();
    while let (Some((place, key)), Some((_, value))) = (items.next(), items.next()) {
        if merge_marks.binary_search(&place).is_ok() {
            merge(&mut merged, value)?;
        } else {
            own.insert(to_key(key)?, value);
        }
    }
    if merged.is_empty() {
        return Ok(own);
    }
    merged.extend(own);
    Ok(merged)
}

fn merge(into: &mut Map, value: Value) -> Result<()> {
    let sources = match value.data {
        Data::List(sources) => sources,
        _ => vec![value],
    };
    // Backwards, so that an earlier source beats a later one.
    for source in sources.into_iter().rev() {
        let Data::Map(map) = source.data else {
            return Err(Error::new("`<<` merges a map or a list of maps")
                .at(source.span.as_ref(), format!("this is {}", source.kind())));
        };
        into.extend(map);
    }
    Ok(())
}

fn to_key(key: Value) -> Result<Key> {
    match key.data {
        Data::Text(text) => Ok(Key { text, span: key.span, is_string: true }),
        Data::List(_) | Data::Map(_) => Err(Error::new(format!("a key cannot be {}", key.kind()))
            .at(key.span.as_ref(), "used as a key")
            .help("put text that starts with `{` or `[` in quotes")),
        _ => Ok(Key { text: key.to_json(Reveal::Yes).to_string(), span: key.span, is_string: false }),
    }
}
