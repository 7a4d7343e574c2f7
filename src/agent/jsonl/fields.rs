//! Decodes foreign JSON leniently, and makes its text fit to keep.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Visitor};
use serde_json::value::RawValue;

use crate::model::{Moment, Span, is_setting, time};
use crate::system::{secrets, text};

const PROMPT_LIMIT: usize = 500;

/// A line's object, or `None` for anything else.
pub fn parse<'a, T: Deserialize<'a>>(line: &'a str) -> Option<T> {
    line.starts_with('{')
        .then(|| serde_json::from_str(line).ok())?
}

/// Declares foreign records. Each field is optional, and a `Field` unless it names another record.
macro_rules! record {
    (@type) => { $crate::agent::jsonl::Field<'a> };
    (@type $nested:ident) => { $nested<'a> };
    ($($(#[$outer:meta])* struct $name:ident {
        $($(#[$inner:meta])* $field:ident $(: $nested:ident)?),* $(,)?
    })*) => {$(
        #[derive(Default, serde::Deserialize)]
        #[serde(default, bound(deserialize = "'de: 'a"))]
        $(#[$outer])*
        struct $name<'a> {
            $($(#[$inner])* $field: $crate::agent::jsonl::record!(@type $($nested)?)),*
        }
    )*};
}
pub(crate) use record;

/// A field of a foreign record, decoded only on demand, so that a field of an unexpected type
/// costs that field and not the record.
#[derive(Clone, Copy, Default, serde::Deserialize)]
pub struct Field<'a>(#[serde(borrow)] Option<&'a RawValue>);

impl<'a> Field<'a> {
    pub fn is_present(self) -> bool {
        self.0.is_some()
    }

    pub fn raw(self) -> &'a str {
        self.0.map_or("", RawValue::get)
    }

    /// For the plain words that name kinds of record; empty for anything but a string.
    pub fn word(self) -> &'a str {
        let quoted = self.raw().strip_prefix('"');
        quoted.and_then(|rest| rest.strip_suffix('"')).unwrap_or("")
    }

    /// Empty for anything but a string.
    pub fn text(self) -> String {
        // As bytes, because JavaScript writes half a surrogate pair where it cuts a string.
        let mut decoder = serde_json::Deserializer::from_str(self.raw());
        decoder.deserialize_bytes(LossyText).unwrap_or_default()
    }

    /// The name of a model, effort or mode; empty for what could not be one.
    pub fn setting(self) -> String {
        Some(self.text())
            .filter(|text| is_setting(text))
            .unwrap_or_default()
    }

    pub fn is_true(self) -> bool {
        self.raw() == "true"
    }

    pub fn number(self) -> Option<f64> {
        self.raw()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
    }

    /// A number of milliseconds since the epoch.
    pub fn epoch_milliseconds(self) -> Option<Moment> {
        Some((self.number()? / 1000.0).into())
    }

    pub fn milliseconds(self) -> Option<Span> {
        Some(time::seconds(self.number()? / 1000.0))
    }

    /// An RFC 3339 time.
    pub fn time(self) -> Option<Moment> {
        Moment::parse(self.word())
    }

    pub fn object<T: Deserialize<'a>>(self) -> Option<T> {
        parse(self.raw())
    }

    pub fn list<T: Deserialize<'a>>(self) -> Vec<T> {
        let items: Vec<Field> = serde_json::from_str(self.raw()).unwrap_or_default();
        items.into_iter().filter_map(Field::object).collect()
    }
}

struct LossyText;

impl Visitor<'_> for LossyText {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}

/// A title, prompt or reply, on one line, of a length fit to keep, and with no key in it.
pub fn excerpt(text: &str) -> String {
    secrets::masked(&text::excerpt(text.trim_start(), PROMPT_LIMIT))
}

/// Takes `value` unless an earlier call has filled `slot`.
pub fn fill(slot: &mut String, value: impl FnOnce() -> String) {
    if slot.is_empty() {
        *slot = value();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_surrogate_pair_costs_one_character() {
        let field: Field = serde_json::from_str(r#""cut \ud83d here""#).unwrap();
        assert!(field.text().starts_with("cut ") && field.text().ends_with(" here"));
    }
}
