//! Recognises keys and passwords, so that they are neither stored nor shown.

const HIDDEN: &str = "…";
const SECRET_NAMES: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASS", "CREDENTIAL", "HEADERS"];
/// How the keys of well-known services begin.
const PREFIXES: [&str; 12] = [
    "sk-",
    "sk_",
    "ghp_",
    "gho_",
    "ghs_",
    "github_pat_",
    "glpat-",
    "xox",
    "AKIA",
    "AIza",
    "hf_",
    "eyJ",
];
const LEAST_KEY: usize = 20;

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Whether a variable's value is a secret, or a URL with one in it.
pub fn is_in(name: &str, value: &str) -> bool {
    let name = name.to_uppercase();
    let is_named_so =
        SECRET_NAMES.iter().any(|part| name.contains(part)) && value.parse::<u32>().is_err();
    is_named_so || (value.contains("://") && value.contains(['@', '?'])) || is_key(value)
}

/// `text` with keys, and the values given to names such as `API_KEY`, left out.
pub fn masked(text: &str) -> String {
    let ends_word = |c: char| c.is_whitespace() || "\"'`,;".contains(c);
    let (mut shown, mut follows_name) = (String::new(), false);
    for piece in text.split_inclusive(ends_word) {
        let word = piece.trim_end_matches(ends_word);
        let (name, value) = word.split_once('=').unwrap_or(("", word));
        let is_secret = (follows_name || is_in(name, value))
            && !value.is_empty()
            && !value.starts_with(['$', '…']);
        match is_secret {
            true => shown.extend([
                &word[..word.len() - value.len()],
                HIDDEN,
                &piece[word.len()..],
            ]),
            false => shown += piece,
        }
        let opens_quote = value.is_empty() && piece.ends_with(['"', '\'']) && is_in(name, "");
        follows_name = opens_quote || word == "--api-key" || (follows_name && word.is_empty());
    }
    shown
}

fn is_key(word: &str) -> bool {
    word.len() >= LEAST_KEY
        && word.contains(|c: char| c.is_ascii_digit())
        && PREFIXES.iter().any(|prefix| word.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_go_and_the_rest_stays() {
        for (text, shown) in [
            ("use sk-ant-api03-abcdefghijklmnop now", "use … now"),
            (
                "A_KEY=abc B_TOKEN='de' C=f claude",
                "A_KEY=… B_TOKEN='…' C=f claude",
            ),
            (
                "URL=https://me:pw@host/v1 x --api-key k",
                "URL=… x --api-key …",
            ),
            (
                "A_KEY=$(pass show a) MAX_TOKENS=100",
                "A_KEY=$(pass show a) MAX_TOKENS=100",
            ),
            (
                "why is sk-learn's key lookup slow?",
                "why is sk-learn's key lookup slow?",
            ),
        ] {
            assert_eq!(masked(text), shown);
        }
    }
}
