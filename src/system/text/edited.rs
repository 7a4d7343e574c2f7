//! Reads a file that a person may have edited, and says what to mend where that fails.

use anyhow::{Result, anyhow, bail};
use serde::de::DeserializeOwned;

use crate::system::files;

/// Without its byte order mark.
pub fn from_utf8(bytes: &[u8]) -> Result<&str> {
    let bytes = files::without_bom(bytes);
    let has_mark = matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
    if has_mark || matches!(bytes, [a, 0, b, 0, ..] | [0, a, 0, b, ..] if *a > 0 && *b > 0) {
        bail!("it is UTF-16, not UTF-8, and must be saved again as UTF-8");
    }
    let line_at = |end: usize| 1 + memchr::memchr_iter(b'\n', &bytes[..end]).count();
    if let Some(line) = memchr::memchr(0, bytes).map(line_at) {
        bail!("it holds NUL bytes from line {line}, as a file does that a crash has zeroed");
    }
    str::from_utf8(bytes).map_err(|error| {
        let line = line_at(error.valid_up_to());
        anyhow!("line {line} is not UTF-8, and must be saved again as that")
    })
}

/// An error names the field, or else says that this is no JSON at all.
pub fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).or_else(|error| {
        if text.trim().is_empty() {
            bail!("it is empty");
        } else if !error.is_data() {
            bail!("it is not valid JSON: {error}");
        }
        // Only now, since keeping track of the path slows every field down.
        let mut again = serde_json::Deserializer::from_str(text);
        Ok(serde_path_to_error::deserialize(&mut again)?)
    })
}
