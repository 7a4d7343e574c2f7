//! The layers in AGENTS.md are the layers of the code.

use std::collections::HashMap;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

use crate::support::read;

#[test]
fn modules_import_only_from_lower_rows() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let guide = read(&root.join("AGENTS.md"));
    let table = guide
        .lines()
        .skip_while(|line| !line.starts_with("| Modules"))
        .skip(2);
    let mut rows = HashMap::new();
    for (row, line) in table.take_while(|line| line.starts_with('|')).enumerate() {
        let names = line
            .split('|')
            .nth(1)
            .unwrap()
            .split('`')
            .skip(1)
            .step_by(2);
        rows.extend(names.map(|name| (name, row)));
    }

    let import = Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap();
    let source = root.join("src");
    for entry in WalkDir::new(&source).into_iter().map(Result::unwrap) {
        let path = entry.path().strip_prefix(&source).unwrap();
        if path.extension().is_none_or(|end| end != "rs")
            || ["lib.rs", "main.rs"]
                .iter()
                .any(|name| path == Path::new(name))
        {
            continue;
        }
        let module = path
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        let text = read(entry.path());
        for found in import.captures_iter(&text) {
            let names = found[1].split(|c: char| !c.is_alphanumeric());
            for other in names.filter(|name| *name != module && rows.contains_key(name)) {
                assert!(
                    rows[other] > rows[module],
                    "{} imports {other}",
                    path.display()
                );
            }
        }
    }
}
