//! Damages a file a little, so that most of it is still read.

use std::ops::Range;

use serde::de::IgnoredAny;

const LARGEST: usize = 256 << 10;
const NUMBERS: &str = "0 1 -1 2 255 65535 65536 2147483648 4294967295 4294967296 9223372036854775807 \
    -9223372036854775808 18446744073709551615 18446744073709551616 1e308 -1e308 1e999 1e-320 0.5 -0 \
    1798873200 1798873200000 253402300800000";
const VALUES: &str = r#"null true false "" [] {} [[]] [null] [""] [{}] {"":{}} "0" "/" "." "--" "-x" "\u0000"
    "\ud83d" "\u001b[2J\u0007" "\u202eab" "a\nb\r" "日本語é𝄞" "0000-01-01T00:00:00+23:59"
    "9999-12-31T23:59:60.999999999-23:59" "1970-01-01T00:00:00Z""#;
const TEXTS: &[&str] = &[
    "\0", "\n", "\r\n", "\t", " ", "\"", "'", "\\", "`", "$(", "${", "(", ")", "{", "}", "[", "]",
    ",", ";", "=", "-", "--", "/", "#", "%", ":", ".", "//", "/*", "é", "İ", "ß", "日本", "𝄞", "…",
    "\u{301}", "\u{85}", "\u{a0}", "\u{2028}", "\u{202e}", "\u{feff}", "\x1b[", "\x1b]0;",
    "\u{9b}",
];

/// SplitMix64.
pub struct Dice(pub u64);

impl Dice {
    /// Zero if `limit` is.
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        (mixed ^ (mixed >> 31)) as usize % limit.max(1)
    }

    fn pick<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let mut items = Vec::from_iter(items);
        (!items.is_empty()).then(|| items.swap_remove(self.below(items.len())))
    }

    fn word(&mut self, list: &str) -> Option<Vec<u8>> {
        self.pick(list.split_whitespace()).map(Vec::from)
    }

    /// Up to `most` bytes, anywhere in `within`.
    fn part(&mut self, within: Range<usize>, most: usize) -> Range<usize> {
        let start = within.start + self.below(within.len() + 1);
        start..within.end.min(start + self.below(most + 1))
    }

    fn line(&mut self, bytes: &[u8]) -> Option<Range<usize>> {
        self.pick(stretches(bytes, |_, last| last != b'\n'))
    }

    fn number(&mut self, bytes: &[u8]) -> Option<Range<usize>> {
        let all = stretches(bytes, |a, b| a.is_ascii_digit() == b.is_ascii_digit());
        self.pick(all.filter(|span| bytes[span.start].is_ascii_digit()))
    }

    /// Found in the text, since decoding would change the order of keys, and some readers rely on it.
    fn json_value(&mut self, bytes: &[u8]) -> Option<Range<usize>> {
        let start = 1 + self.pick(memchr::memchr3_iter(b':', b'[', b',', bytes))?;
        let mut values = serde_json::Deserializer::from_slice(&bytes[start..]).into_iter();
        let _: IgnoredAny = values.next()?.ok()?;
        Some(start..start + values.byte_offset())
    }
}

/// `other` is a file to splice from.
pub fn mutate(bytes: &mut Vec<u8>, other: &[u8], dice: &mut Dice) {
    let (span, new) = std::iter::repeat_with(|| edit(bytes, other, dice))
        .find_map(|edit| edit)
        .unwrap();
    bytes.splice(span, new);
    bytes.truncate(LARGEST);
}

/// What to replace, and with what. `None` where the file has nothing of the kind that was drawn.
fn edit(bytes: &[u8], other: &[u8], dice: &mut Dice) -> Option<(Range<usize>, Vec<u8>)> {
    let whole = 0..bytes.len();
    let text = Vec::from(*dice.pick(TEXTS)?);
    Some(match dice.below(20) {
        0 => (dice.part(whole, 1), vec![dice.below(256) as u8]),
        1 => (dice.below(bytes.len())..bytes.len(), Vec::new()),
        2 => (dice.part(whole, 24), Vec::new()),
        3 | 4 => (dice.part(whole, 1), text),
        5 => (
            dice.part(whole, 8),
            other[dice.part(0..other.len(), 40)].into(),
        ),
        6 => {
            let span = dice.part(whole, 12);
            (span.clone(), bytes[span].repeat(1 << dice.below(13)))
        }
        7 => (dice.line(bytes)?, Vec::new()),
        8 | 9 => {
            let (at, source) = (dice.line(bytes)?.start, dice.pick([bytes, other])?);
            (at..at, source[dice.line(source)?].into())
        }
        10 | 11 => (dice.number(bytes)?, dice.word(NUMBERS)?),
        12 | 13 => (dice.json_value(bytes)?, dice.word(NUMBERS)?),
        14 | 15 => (dice.json_value(bytes)?, dice.word(VALUES)?),
        16 | 17 => {
            let source = dice.pick([bytes, other])?;
            (
                dice.json_value(bytes)?,
                source[dice.json_value(source)?].into(),
            )
        }
        // Within a string, which stays valid JSON and may grow huge.
        _ => {
            let value = dice.json_value(bytes)?;
            let start = value.start + memchr::memchr(b'"', &bytes[value.clone()])? + 1;
            let quoted = serde_json::to_vec(str::from_utf8(&text).ok()?).ok()?;
            let times = dice.pick([1, 1, 1, 100, 9000])?;
            let new = quoted[1..quoted.len() - 1].repeat(times);
            (dice.part(start..value.end - 1, 4), new)
        }
    })
}

/// Cut wherever `belongs(byte, the one before)` fails.
fn stretches(bytes: &[u8], belongs: fn(u8, u8) -> bool) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    let chunks = bytes.chunk_by(move |&last, &next| belongs(next, last));
    chunks.map(move |chunk| {
        end += chunk.len();
        end - chunk.len()..end
    })
}
