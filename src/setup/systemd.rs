//! The watcher as a systemd user unit.

use super::Site;
use super::service::{self, SIGNATURE, Service};

const MANAGER: &str = "systemctl";
const UNIT: &str = "pfr-watch.service";
const DESKTOP: &str = "graphical-session.target";
const LOGIN: &str = "default.target";

pub fn service(site: &Site, command: &[String]) -> Service {
    let config = site.environment.path("XDG_CONFIG_HOME");
    let config = config.filter(|path| path.is_absolute());
    let folder = config
        .unwrap_or(site.home.join(".config"))
        .join("systemd/user");
    // Only the desktop's target has a display to notify on, but some desktops never start it.
    let probe = service::ask(site, MANAGER, &["--user", "is-active", DESKTOP]);
    let target = if probe.is_ok() { DESKTOP } else { LOGIN };
    // Linking is all that `systemctl enable` does, and this way needs no running manager.
    let link = |target| folder.join(format!("{target}.wants/{UNIT}"));
    let call = |words: &[&str]| Vec::from_iter(["--user"].iter().chain(words).map(|&it| it.into()));
    Service {
        path: folder.join(UNIT),
        text: unit(command, &site.service_variables, target),
        program: argument(&command[0]),
        link: Some(link(target)),
        possible_links: vec![link(DESKTOP), link(LOGIN)],
        manager: MANAGER,
        start: vec![call(&["daemon-reload"]), call(&["start", UNIT])],
        stop: call(&["stop", UNIT]),
    }
}

fn unit(command: &[String], variables: &[(String, String)], target: &str) -> String {
    let order = match target {
        DESKTOP => format!("After={DESKTOP}\n"),
        _ => String::new(),
    };
    let command: Vec<_> = command.iter().map(|word| argument(word)).collect();
    let (run, command) = (argument(r#"exec "$0" "$@""#), command.join(" "));
    let variables: String = variables
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))))
        .collect();
    // Through sh: systemd refuses a program whose path holds a quote or a backslash, and env would
    // take one that holds `=` for a variable.
    format!(
        "# {SIGNATURE}
[Unit]
Description=Watch for lost coding-agent sessions
{order}StartLimitIntervalSec=300

[Service]
ExecStart=/bin/sh -c {run} {command}
{variables}Restart=on-failure
RestartSec=10
# Terminals that the watcher opened must outlive it.
KillMode=process

[Install]
WantedBy={target}
"
    )
}

/// systemd expands `$NAME` in a command line, but not in `Environment=`.
fn argument(word: &str) -> String {
    quoted(word).replace('$', "$$")
}

fn quoted(word: &str) -> String {
    let escape = |c| match c {
        '"' | '\\' => format!("\\{c}"),
        '%' => "%%".into(),
        _ if c.is_ascii_control() => format!("\\x{:02x}", c as u32),
        _ => c.into(),
    };
    format!("\"{}\"", word.chars().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_stay_words_and_terminals_outlive_the_unit() {
        let command = [r#"/a b/100%/$x/"q"\/pfr"#.into(), "watch".into()];
        let variables = [("PATH".into(), "/$bin\nUser=root".into())];
        insta::assert_snapshot!(unit(&command, &variables, DESKTOP), @r#"
        # Written by pfr setup, which replaces or removes this file.
        [Unit]
        Description=Watch for lost coding-agent sessions
        After=graphical-session.target
        StartLimitIntervalSec=300

        [Service]
        ExecStart=/bin/sh -c "exec \"$$0\" \"$$@\"" "/a b/100%%/$$x/\"q\"\\/pfr" "watch"
        Environment="PATH=/$bin\x0aUser=root"
        Restart=on-failure
        RestartSec=10
        # Terminals that the watcher opened must outlive it.
        KillMode=process

        [Install]
        WantedBy=graphical-session.target
        "#);
    }

    #[test]
    fn without_a_desktop_it_waits_for_nothing() {
        let text = unit(&["/pfr".into()], &[], LOGIN);
        assert!(text.ends_with("WantedBy=default.target\n") && !text.contains("After="));
    }
}
