//! Recognises keys and passwords, so that they are neither stored nor shown.

use super::text;

const QUOTES: [char; 3] = ['"', '\'', '`'];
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

/// A prompt or a command without its keys, its quoted JSON, and the values given to names such as `API_KEY`.
pub fn masked(text: &str) -> String {
    // Most prompts have nothing that could be one, and a long list has many prompts.
    let is_long = |word: &[u8]| word.len() >= LEAST_KEY;
    if !text.as_bytes().split(|&byte| byte == b' ').any(is_long)
        && memchr::memchr2(b'=', b'{', text.as_bytes()).is_none()
        && !["://", "--api-key"].iter().any(|sign| text.contains(sign))
    {
        return text.into();
    }
    let (mut shown, mut previous) = (String::new(), "");
    for word in text::shell_pieces(text, |c| c.is_whitespace() || c == ';') {
        let is_blank = word.trim().is_empty();
        let follows_flag = previous == "--api-key" && !is_blank && is_literal(word);
        let hidden = follows_flag.then_some(0).or_else(|| secret_in(word));
        let before = &word[..hidden.unwrap_or(word.len())];
        shown.extend(before.split_inclusive(is_separator).flat_map(without_key));
        shown.extend(hidden.filter(|_| !shown.ends_with(HIDDEN)).map(|_| HIDDEN));
        previous = if is_blank { previous } else { word };
    }
    shown
}

/// Where the part of a word begins that is to be hidden, with all that follows.
fn secret_in(word: &str) -> Option<usize> {
    let assigned = word.match_indices('=').find_map(|(at, _)| {
        let name = word[..at].trim_end().rsplit(char::is_whitespace).next()?;
        let value = word[at + 1..].trim_matches(QUOTES);
        (is_literal(value) && is_in(name, value)).then_some(at + 1)
    });
    let passed = word.find("--api-key ").map(|at| at + "--api-key ".len());
    let json =
        ["{\"", "{\\\""].map(|start| word.find(start).filter(|&at| word[..at].contains(QUOTES)));
    [assigned, passed].into_iter().chain(json).flatten().min()
}

/// It is more than a variable or a substitution that gives the secret.
fn is_literal(value: &str) -> bool {
    value.trim_start_matches(QUOTES).starts_with(|c| c != '$')
}

fn is_separator(c: char) -> bool {
    c.is_whitespace() || QUOTES.contains(&c) || ",;".contains(c)
}

fn without_key(piece: &str) -> [&str; 2] {
    let word = piece.trim_end_matches(is_separator);
    let shown = if is_in("", word) { HIDDEN } else { word };
    [shown, &piece[word.len()..]]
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
                "A_KEY=a,b B_TOKEN='d e' C=f claude",
                "A_KEY=… B_TOKEN=… C=f claude",
            ),
            ("it's A_KEY=abc that fails", "it's A_KEY=… that fails"),
            (
                "don't use sk-ant-api03-abcdefghijklmnop, it's old",
                "don't use …, it's old",
            ),
            (
                r#"x -c 'a.token="b c"' --settings '{"d":"e"}' -v"#,
                "x -c 'a.token=… --settings '… -v",
            ),
            ("see https://me:pw@host/?key=a1", "see …"),
            ("sh -c 'x --api-key k'", "sh -c 'x --api-key …"),
            (r#"why is {"a":1} invalid?"#, r#"why is {"a":1} invalid?"#),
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
