//! What `KERN_PROCARGS2` gives: a count, the program's path, padding, the arguments, the variables.
//!
//! sysinfo reads it too, but drops each empty argument and takes a variable in its place.

pub struct Area {
    pub argv: Vec<String>,
    pub variables: Vec<String>,
}

pub fn parse(bytes: &[u8]) -> Option<Area> {
    let (count, rest) = bytes.split_first_chunk()?;
    let count = usize::try_from(i32::from_ne_bytes(*count)).ok()?;
    let text = String::from_utf8_lossy(rest);
    let (_path, rest) = text.split_once('\0')?;
    let mut strings = rest.trim_start_matches('\0').split('\0').map(String::from);
    let mut argv: Vec<_> = strings.by_ref().take(count).collect();
    // A program that sets its own title overwrites its arguments, and leaves the count.
    if argv.iter().skip(1).all(String::is_empty) {
        argv.truncate(1);
    }
    let variables = strings.filter(|entry| entry.contains('=')).collect();
    Some(Area { argv, variables })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn area(count: i32, strings: &str) -> Option<Area> {
        let path = b"/usr/local/bin/claude\0\0\0";
        parse(&[&count.to_ne_bytes(), &path[..], strings.as_bytes()].concat())
    }

    #[test]
    fn an_empty_argument_stays_and_pulls_in_no_variable() {
        let found = area(5, "claude\0--tools\0\0--agent\0\0KEY=secret\0A=\0\0\0").unwrap();
        assert_eq!(found.argv, ["claude", "--tools", "", "--agent", ""]);
        assert_eq!(found.variables, ["KEY=secret", "A="]);
    }

    #[test]
    fn an_overwritten_title_is_one_word() {
        assert_eq!(area(3, "claude\0\0\0\0KEY=x\0").unwrap().argv, ["claude"]);
    }

    #[test]
    fn a_broken_area_is_none() {
        assert!(parse(b"\x01").is_none() && area(-1, "claude\0").is_none());
    }
}
