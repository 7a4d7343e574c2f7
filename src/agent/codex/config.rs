//! Codex's `config.toml`, and the profiles beside it.

use std::path::Path;

use toml_edit::{DocumentMut, TableLike};

use crate::model::{Account, Session};
use crate::system::files;

const SIZE_LIMIT: u64 = 16 << 20;

type Test<'a> = &'a dyn Fn(&str, &str) -> bool;

/// Whether any setting, in any table, passes the test on its key and text. A file that does not
/// parse may hold anything.
pub fn any(account: &Account, test: Test) -> bool {
    fn within(table: &dyn TableLike, test: Test) -> bool {
        table.iter().any(|(key, item)| match item.as_table_like() {
            Some(inner) => within(inner, test),
            None => item.as_str().is_some_and(|value| test(key, value)),
        })
    }
    read(&account.folder.join("config.toml")).is_none_or(|config| within(config.as_table(), test))
}

/// A thread does not record its profile, but cannot resume without the one that defines its provider.
pub fn profile_of(session: &Session) -> Option<String> {
    let (folder, details) = (&session.account.folder, &session.details);
    let defines_it = |config: &DocumentMut| {
        config
            .get("model_providers")
            .and_then(|all| all.get(&details.endpoint))
            .is_some()
    };
    if ["", "openai"].contains(&details.endpoint.as_str())
        || defines_it(&read(&folder.join("config.toml"))?)
    {
        return None;
    }
    let profiles = std::fs::read_dir(folder)
        .ok()?
        .flatten()
        .filter_map(|entry| {
            let name = entry
                .file_name()
                .to_str()?
                .strip_suffix(".config.toml")?
                .to_owned();
            let config = read(&entry.path()).filter(defines_it)?;
            let differs =
                |key, own: &str| config.get(key).and_then(|item| item.as_str()) != Some(own);
            Some((
                differs("model_provider", &details.endpoint),
                differs("model", &details.model),
                name,
            ))
        });
    Some(profiles.min()?.2)
}

fn read(path: &Path) -> Option<DocumentMut> {
    files::read_text(path, SIZE_LIMIT)
        .unwrap_or_default()
        .parse()
        .ok()
}
