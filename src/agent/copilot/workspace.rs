//! A Copilot session's `workspace.yaml`: a flat map with its name and current directory.

use std::io::ErrorKind;
use std::path::Path;

use crate::agent::jsonl::{excerpt, fill};
use crate::model::{Details, Origin, Problem};
use crate::system::files;
use crate::system::text::shell_word;

const SIZE_LIMIT: u64 = 1 << 20;

pub fn complete(details: &mut Details, events: &Path) {
    let path = events.with_file_name("workspace.yaml");
    let bytes = match files::read(&path, SIZE_LIMIT) {
        Err(error) if error.kind() == ErrorKind::NotFound => return,
        bytes => bytes.unwrap_or_default(),
    };
    let yaml = String::from_utf8_lossy(files::without_bom(&bytes));
    if value(&yaml, "id").is_empty() || bytes.contains(&0) {
        let path = shell_word(&path.to_string_lossy());
        let problem = Problem::blocking("its workspace.yaml is damaged, so Copilot would exit");
        return details
            .problems
            .push(problem.fix(format!("set it aside: mv {path} {path}.broken")));
    }
    let cwd = value(&yaml, "cwd");
    if cwd.starts_with('/') {
        details.cwd = cwd;
    }
    details.title = excerpt(&value(&yaml, "name"));
    // Older versions call the name a summary.
    fill(&mut details.title, || excerpt(&value(&yaml, "summary")));
    details.branch = excerpt(&value(&yaml, "branch"));
    if !matches!(value(&yaml, "client_name").as_str(), "" | "github/cli") {
        details.origin = Origin::Headless;
    }
}

/// A top-level scalar, with its lines joined: it may be plain, quoted or a block.
fn value(yaml: &str, key: &str) -> String {
    let mut lines = yaml.lines();
    let Some(first) = lines.find_map(|line| line.strip_prefix(key)?.strip_prefix(':')) else {
        return String::new();
    };
    let first = Some(first.trim()).filter(|first| !first.starts_with(['|', '>']));
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with(' '));
    let parts = first.into_iter().chain(rest.map(str::trim));
    let text = Vec::from_iter(parts.filter(|part| !part.is_empty())).join(" ");
    match first.and_then(|first| first.chars().next()) {
        Some('"') => serde_json::from_str(&text).unwrap_or(text),
        Some('\'') => (text[1..].strip_suffix('\'').unwrap_or(&text[1..])).replace("''", "'"),
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_write_a_scalar_is_read() {
        for (written, meant) in [
            ("plain words", "plain words"),
            ("'it''s: \"so\"'", "it's: \"so\""),
            (r#""a\tb \"c\"""#, "a\tb \"c\""),
            ("|-\n  'one'\n\n  cwd: two", "'one' cwd: two"),
            ("folded at\n  the margin", "folded at the margin"),
            ("'", ""),
        ] {
            let yaml = format!("name_source: x\r\nname: {written}\r\ncwd: /app\r\n");
            assert_eq!(value(&yaml, "name"), meant);
            assert_eq!(value(&yaml, "cwd"), "/app");
        }
    }
}
