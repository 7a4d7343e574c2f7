//! Codex's `config.toml`.

use toml_edit::{DocumentMut, TableLike};

use crate::model::Account;
use crate::system::files;

const SIZE_LIMIT: u64 = 16 << 20;

/// Whether any setting, in any profile, passes the test on its key and text. A file that does not
/// parse may hold anything.
pub fn any(account: &Account, test: fn(&str, &str) -> bool) -> bool {
    fn within(table: &dyn TableLike, test: fn(&str, &str) -> bool) -> bool {
        table.iter().any(|(key, item)| match item.as_table_like() {
            Some(inner) => within(inner, test),
            None => item.as_str().is_some_and(|value| test(key, value)),
        })
    }
    let text =
        files::read_text(&account.folder.join("config.toml"), SIZE_LIMIT).unwrap_or_default();
    text.parse::<DocumentMut>()
        .map_or(true, |config| within(config.as_table(), test))
}
