//! pfr's hooks in the text of a Claude Code settings file.
//!
//! The format: `{"hooks": {EVENT: [{"hooks": [{"type": "command", "command": …}]}]}}`.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Result, bail};
use jsonc_parser::ast::{ObjectProp, Value};
use serde::{Deserialize, Serialize};

use super::json_text::{Document, inside, span};
use crate::system::text;

pub const EVENTS: [&str; 2] = ["SessionStart", "SessionEnd"];
/// Claude sends a hook's output to the model and shows its failures, even once pfr is deleted.
/// The closing comment is how pfr knows its own hooks.
const COMMAND_END: &str = " >/dev/null 2>&1 || true # added by pfr setup";
const NEW_SETTINGS: &str = "{}\n";

/// What removal cannot tell from the edited text. It holds none of the user's settings.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Before {
    pub no_file: bool,
    no_object: bool,
    /// The white space inside each container that was there but empty, by dotted path.
    blanks: BTreeMap<String, String>,
}

struct Hook {
    command: String,
    command_span: Range<usize>,
    /// The hook, or its whole group when it has that to itself.
    entry_span: Range<usize>,
}

pub fn command(words: &[String]) -> String {
    text::shell_command(words) + COMMAND_END
}

/// The command of pfr's hook for each event that has one.
pub fn commands(text: &str) -> Result<Vec<String>> {
    let document = Document::parse(text)?;
    let hooks = EVENTS.iter().filter_map(|event| find(&document, event));
    Ok(hooks.map(|hook| hook.command).collect())
}

pub fn add(text: &str, command: &str, before: &mut Before) -> Result<String> {
    let mut text = text.to_owned();
    if Document::parse(&text)?.root.is_none() {
        before.no_object = true;
        text.insert_str(0, NEW_SETTINGS);
    }
    let document = Document::parse(&text)?;
    for path in containers() {
        if let Some(blank) = value(&document, &path).and_then(|it| document.blank(it)) {
            before.blanks.insert(path.join("."), blank.into());
        }
    }
    let command = serde_json::to_string(command)?;
    for event in EVENTS {
        while let Some(edited) = next_addition(&text, event, &command)? {
            text = edited;
        }
    }
    Ok(text)
}

/// Takes out pfr's hooks, and the containers that were made for them and are empty again.
pub fn remove(text: &str, before: &Before) -> Result<String> {
    let mut text = text.to_owned();
    if commands(&text)?.is_empty() {
        return Ok(text);
    }
    for event in EVENTS {
        while let Some(edited) = without_one_hook(&text, event)? {
            text = edited;
        }
    }
    for path in containers() {
        let document = Document::parse(&text)?;
        let Some(empty) = value(&document, &path).filter(|it| document.blank(it).is_some()) else {
            continue;
        };
        text = match (
            before.blanks.get(&path.join(".")),
            property(&document, &path),
        ) {
            (None, Some(property)) => document.remove(span(property)),
            (blank, _) => document.replace(inside(empty), blank.map_or("", String::as_str)),
        };
    }
    let rest = text.strip_prefix(NEW_SETTINGS).filter(|_| before.no_object);
    Ok(rest.unwrap_or(&text).to_owned())
}

/// Innermost first.
fn containers() -> impl Iterator<Item = Vec<&'static str>> {
    let events = EVENTS.iter().rev().map(|event| vec!["hooks", event]);
    events.chain([vec!["hooks"], vec![]])
}

/// One step towards having `command`, a JSON string, as the event's hook.
fn next_addition(text: &str, event: &str, command: &str) -> Result<Option<String>> {
    let document = Document::parse(text)?;
    if let Some(Hook { command_span, .. }) = find(&document, event) {
        let differs = &text[command_span.clone()] != command;
        return Ok(differs.then(|| document.replace(command_span, command)));
    }
    let Some(root @ Value::Object(_)) = &document.root else {
        bail!("it does not hold a JSON object");
    };
    let hooks = value(&document, &["hooks"]);
    Ok(Some(match (hooks, value(&document, &["hooks", event])) {
        (None, _) => document.append(root, r#""hooks": {}"#),
        (Some(hooks @ Value::Object(_)), None) => {
            document.append(hooks, &format!("\"{event}\": []"))
        }
        (_, Some(groups @ Value::Array(_))) => {
            let hook = format!(r#"{{ "type": "command", "command": {command} }}"#);
            document.append(groups, &format!(r#"{{ "hooks": [{hook}] }}"#))
        }
        (_, None) => bail!("its \"hooks\" is not an object"),
        (_, Some(_)) => bail!("its \"hooks.{event}\" is not a list"),
    }))
}

fn without_one_hook(text: &str, event: &str) -> Result<Option<String>> {
    let document = Document::parse(text)?;
    Ok(find(&document, event).map(|hook| document.remove(hook.entry_span)))
}

fn find(document: &Document, event: &str) -> Option<Hook> {
    let groups = &value(document, &["hooks", event])?.as_array()?.elements;
    groups.iter().find_map(|group| {
        let hooks = &member(group, "hooks")?.value.as_array()?.elements;
        hooks.iter().find_map(|hook| {
            let command = member(hook, "command")?.value.as_string_lit()?;
            command.value.ends_with(COMMAND_END).then(|| Hook {
                command: command.value.to_string(),
                command_span: span(command),
                entry_span: span(if hooks.len() == 1 { group } else { hook }),
            })
        })
    })
}

fn value<'a>(document: &'a Document, path: &[&str]) -> Option<&'a Value<'a>> {
    match path {
        [] => document.root.as_ref(),
        _ => Some(&property(document, path)?.value),
    }
}

fn property<'a>(document: &'a Document, path: &[&str]) -> Option<&'a ObjectProp<'a>> {
    let (name, parent) = path.split_last()?;
    member(value(document, parent)?, name)
}

/// Of two keys with one name, Claude reads the last.
fn member<'a>(object: &'a Value, name: &str) -> Option<&'a ObjectProp<'a>> {
    let mut properties = object.as_object()?.properties.iter();
    properties.rfind(|property| property.name.as_str() == name)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn ours(program: &str) -> String {
        command(&[program.into(), "hook".into()])
    }

    fn added(text: &str) -> (String, Before) {
        let mut before = Before::default();
        (add(text, &ours("/bin/pfr"), &mut before).unwrap(), before)
    }

    #[test]
    fn new_lines_follow_the_layout_and_comments_stay_with_their_keys() {
        let (text, _) = added("{\r\n\t\"model\": \"opus\" // the best\r\n}\r\n");
        let entry = format!(
            r#"{{ "hooks": [{{ "type": "command", "command": "{}" }}] }}"#,
            ours("/bin/pfr")
        );
        let expected = format!(
            "{{\n\t\"model\": \"opus\", // the best\n\t\"hooks\": {{\n\
             \t\t\"SessionStart\": [\n\t\t\t{entry}\n\t\t],\n\
             \t\t\"SessionEnd\": [\n\t\t\t{entry}\n\t\t]\n\t}}\n}}\n"
        );
        assert_eq!(text, expected.replace('\n', "\r\n"));
    }

    #[test]
    fn a_file_without_an_object_comes_back_as_it_was() {
        for original in ["", "\n", "// nothing yet"] {
            let (text, before) = added(original);
            assert_eq!(commands(&text).unwrap().len(), 2);
            assert_eq!(remove(&text, &before).unwrap(), original);
        }
    }

    #[test]
    fn a_moved_program_replaces_the_command() {
        let (text, mut before) = added("{}");
        let moved = add(&text, &ours("/new/pfr"), &mut before).unwrap();
        assert_eq!(moved, text.replace("/bin/pfr", "/new/pfr"));
    }

    #[test]
    fn a_hook_that_the_user_put_beside_ours_stays() {
        let text = format!(
            r#"{{"hooks":{{"SessionEnd":[{{"hooks":[ // mine
              {{"command":"{}"}},{{"command":"say bye"}}]}}]}}}}"#,
            ours("pfr")
        );
        let left = remove(&text, &Before::default()).unwrap();
        let expected = r#"{"hooks":{"SessionEnd":[{"hooks":[ // mine
              {"command":"say bye"}]}]}}"#;
        assert_eq!(left, expected);
    }

    #[test]
    fn settings_of_another_shape_are_refused_with_the_cause() {
        for (text, cause) in [
            ("[]", "does not hold a JSON object"),
            (r#"{"hooks": 1}"#, "\"hooks\" is not an object"),
            (r#"{"hooks": {"SessionEnd": {}}}"#, "is not a list"),
            ("{\n\"a\": 1\n\"b\": 2}", "line 2"),
            (&"[".repeat(100_000), "not valid JSON"),
        ] {
            let error = add(text, &ours("pfr"), &mut Before::default()).unwrap_err();
            assert!(format!("{error:#}").contains(cause), "{error:#}");
        }
    }

    /// Settings with any white space or comment at each `_`.
    fn settings() -> impl Strategy<Value = String> {
        let shapes = prop::sample::select(vec![
            r#"_{_}_"#,
            r#"_{_"a"_:_"é"_}_"#,
            r#"_{_"a":_1_,_}_"#,
            r#"_{_"hooks"_:_{_}_,_"z":[]_}_"#,
            r#"_{_"hooks":_{_"SessionEnd":_[_]_}_}_"#,
            r#"_{_"hooks":_{_"SessionStart":_[_{"hooks":[]}_,_]_,_"Stop":[]_,_}_}_"#,
            r#"_{"hooks":1,_"hooks":{_"SessionEnd":[_{"hooks":[{"command":"x"}]}_]_}_}_"#,
        ]);
        let gaps = vec![
            "",
            "",
            " ",
            "\n",
            "\r\n\t",
            "\n\n  ",
            " // c, \n",
            "/* , */",
            "\n\u{feff} ",
        ];
        let gaps = prop::collection::vec(prop::sample::select(gaps), 20);
        (shapes, gaps).prop_map(|(shape, gaps)| {
            let pieces = shape.split('_').zip(gaps);
            pieces.flat_map(|(piece, gap)| [piece, gap]).collect()
        })
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn adding_twice_adds_once_and_removing_gives_the_same_bytes(original in settings()) {
            let (text, before) = added(&original);
            prop_assert_eq!(commands(&text).unwrap(), vec![ours("/bin/pfr"); 2]);
            prop_assert_eq!(&added(&text).0, &text);
            prop_assert_eq!(remove(&text, &before).unwrap(), original);
        }
    }
}
