//! Where a session's process ran. A record's `cwd` follows the shell tool, but the name of the
//! transcript's folder does not.

use std::path::Path;

/// `recorded` are the directories in its records, the most likely first; some may be empty.
pub fn of(transcript: &Path, recorded: [&str; 3]) -> String {
    let folder = transcript.parent().and_then(Path::file_name);
    let folder = folder.unwrap_or_default().to_string_lossy();
    let mut recorded = recorded.into_iter().filter(|cwd| !cwd.is_empty());
    let named = (recorded.clone())
        .flat_map(|cwd| Path::new(cwd).ancestors().filter_map(Path::to_str))
        .find(|cwd| !cwd.is_empty() && is_folder_of(cwd, &folder));
    let guess = || {
        let guess = folder.replace('-', "/");
        (guess.starts_with('/') && Path::new(&guess).is_dir()).then_some(guess)
    };
    let known = named.or(recorded.next()).map(String::from);
    known.or_else(guess).unwrap_or_default()
}

/// Every UTF-16 unit but letters and digits becomes `-`; a long name is cut and given a hash.
fn is_folder_of(cwd: &str, folder: &str) -> bool {
    const CUT: usize = 200;
    let encode = |unit| {
        u8::try_from(unit)
            .ok()
            .filter(u8::is_ascii_alphanumeric)
            .unwrap_or(b'-')
    };
    let encoded: Vec<u8> = cwd.encode_utf16().map(encode).collect();
    encoded == folder.as_bytes()
        || (encoded.len() > CUT && folder.as_bytes().starts_with(&encoded[..CUT]))
}
