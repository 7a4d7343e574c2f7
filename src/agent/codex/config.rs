//! Codex's `config.toml`, of which pfr needs to know only whether it mentions something.

use crate::session::Account;
use crate::system::files;

const SIZE_LIMIT: u64 = 16 << 20;

pub fn mentions(account: &Account, text: &str) -> bool {
    let config = files::read(&account.folder.join("config.toml"), SIZE_LIMIT).unwrap_or_default();
    String::from_utf8_lossy(&config).contains(text)
}
