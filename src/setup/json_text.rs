//! Adds and removes one member of a JSON object or array, and changes no other byte.
//!
//! The parser's own editor spreads a one-line container over several lines, which removal could
//! not undo. Here `remove` is the exact inverse of `append`.

use std::ops::Range;

use anyhow::{Context, Result};
use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions};

/// JSON, with the comments and trailing commas that settings files are allowed.
const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub struct Document<'a> {
    text: &'a str,
    tokens: Vec<TokenAndRange<'a>>,
    /// Absent when the text holds only white space and comments.
    pub root: Option<Value<'a>>,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let collect = CollectOptions {
            comments: CommentCollectionStrategy::AsTokens,
            tokens: true,
        };
        let parsed =
            jsonc_parser::parse_to_ast(text, &collect, &DIALECT).context("it is not valid JSON")?;
        Ok(Self {
            text,
            tokens: parsed.tokens.unwrap_or_default(),
            root: parsed.value,
        })
    }

    /// The white space inside it, if it is a container that holds nothing else.
    pub fn blank(&self, value: &Value) -> Option<&'a str> {
        let is_container = matches!(value, Value::Object(_) | Value::Array(_));
        let interior = is_container.then(|| inside(value))?;
        (self.end_before(interior.end) == interior.start).then(|| &self.text[interior])
    }

    pub fn replace(&self, range: Range<usize>, new: &str) -> String {
        [&self.text[..range.start], new, &self.text[range.end..]].concat()
    }

    /// The text with `member` last in `container`, laid out like its neighbours.
    pub fn append(&self, container: &Value, member: &str) -> String {
        let interior = inside(container);
        let outer = self.line_start(container.start());
        let inner = format!("{outer}{}", self.indent_step());
        if self.blank(container).is_some() {
            let root = self.root.as_ref().unwrap_or(container);
            if self.blank(root).is_some() || self.spans_lines(root) {
                return self.replace(interior, &format!("{inner}{member}{outer}"));
            }
            return self.replace(interior, member);
        }

        let last = last_member(container);
        let lead = match &last {
            _ if !self.spans_lines(container) => " ".into(),
            Some(last) => self.line_start(last.start),
            None => inner,
        };
        let end = self.end_before(interior.end);
        match last {
            None => self.replace(end..end, &format!("{lead}{member}")),
            Some(last) if self.comma_after(last.end).is_some() => {
                self.replace(end..end, &format!("{lead}{member},"))
            }
            Some(last) => {
                let comments = &self.text[last.end..end];
                self.replace(last.end..end, &format!(",{comments}{lead}{member}"))
            }
        }
    }

    /// The text without `member`, the white space before it and one comma.
    pub fn remove(&self, member: Range<usize>) -> String {
        let previous = self.token_before(member.start);
        let after_comment = previous.is_some_and(|t| matches!(t.token, Token::CommentLine(_)));
        let rest_of_line = self.text[member.end..].lines().next().unwrap_or_default();
        let start = if after_comment && !matches!(rest_of_line.trim(), "" | ",") {
            // The line break ends that comment, and the rest of this line must stay outside it.
            member.start
        } else {
            self.end_before(member.start)
        };

        let mut text = self.replace(start..member.end, "");
        if let Some(comma) = self.comma_after(member.end) {
            text.remove(comma - (member.end - start));
        } else if let Some(comma) = self.comma_before(member.start) {
            text.remove(comma);
        }
        text
    }

    fn token_before(&self, position: usize) -> Option<&TokenAndRange<'a>> {
        self.tokens.iter().rfind(|token| token.end() <= position)
    }

    /// Where the white space before `position` begins. The parser takes more for that than `trim` does.
    fn end_before(&self, position: usize) -> usize {
        self.token_before(position).map_or(0, Ranged::end)
    }

    fn comma_after(&self, position: usize) -> Option<usize> {
        comma(self.code().find(|token| token.start() >= position)?)
    }

    fn comma_before(&self, position: usize) -> Option<usize> {
        comma(self.code().rfind(|token| token.end() <= position)?)
    }

    fn code(&self) -> impl DoubleEndedIterator<Item = &TokenAndRange<'a>> {
        let tokens = self.tokens.iter();
        tokens.filter(|t| !matches!(t.token, Token::CommentLine(_) | Token::CommentBlock(_)))
    }

    fn spans_lines(&self, container: &Value) -> bool {
        self.text[span(container)].contains('\n')
    }

    /// A line break, and the indentation of the line that holds `position`.
    fn line_start(&self, position: usize) -> String {
        let newline = if self.text.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let line = self.text[..position].rsplit('\n').next();
        format!("{newline}{}", indentation(line.unwrap_or_default()))
    }

    fn indent_step(&self) -> &str {
        let lines = self.text.lines();
        let mut keys = lines.filter(|line| line.trim_start().starts_with('"'));
        keys.next().map_or("  ", indentation)
    }
}

pub fn span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

/// Between a container's brackets.
pub fn inside(container: &Value) -> Range<usize> {
    container.start() + 1..container.end() - 1
}

fn last_member(container: &Value) -> Option<Range<usize>> {
    match container {
        Value::Object(object) => object.properties.last().map(span),
        Value::Array(array) => array.elements.last().map(span),
        _ => None,
    }
}

fn comma(token: &TokenAndRange) -> Option<usize> {
    matches!(token.token, Token::Comma).then(|| token.start())
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}
