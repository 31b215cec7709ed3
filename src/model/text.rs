//! Turns the bytes of a user's file into text. No other module knows about encodings or byte order marks.

use std::borrow::Cow;

use super::{Error, Result};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The text of a file, and whether all of it could be read.
pub struct DecodedText<'a> {
    /// The text, with U+FFFD in place of whatever could not be read.
    pub lossy: Cow<'a, str>,
    fault: Option<&'static str>,
}

/// Reads UTF-8, or UTF-16 if a byte order mark says so. The mark is not part of the text.
pub fn decode_text(bytes: &[u8]) -> DecodedText<'_> {
    let (mut lossy, encoding, has_errors) = encoding_rs::UTF_8.decode(bytes);
    // A tool that adds a mark may not notice that there is one already.
    if lossy.starts_with(BYTE_ORDER_MARK) {
        lossy = lossy.trim_start_matches(BYTE_ORDER_MARK).to_owned().into();
    }
    let fault = has_errors.then(|| match encoding == encoding_rs::UTF_8 {
        true => {
            "is not UTF-8 text: it may be in Latin-1, a Windows code page, or UTF-16 with no byte order mark"
        }
        false => "starts as UTF-16 text, but is damaged",
    });
    DecodedText { lossy, fault }
}

impl DecodedText<'_> {
    /// Returns the text, or refuses the file `name` if a part of it could not be read.
    pub fn strict(&self, name: &str) -> Result<&str> {
        let refusal = |fault| Error::new(format!("`{name}` {fault}")).help("save the file as UTF-8");
        self.fault.map_or(Ok(&*self.lossy), |fault| Err(refusal(fault)))
    }
}
