//! The watcher as a launchd agent.

use super::Site;
use super::service::{SIGNATURE, Service};

const LABEL: &str = "power-failure-resumer.watch";

pub fn service(site: &Site, command: &[String]) -> Service {
    let path = site
        .home
        .join(format!("Library/LaunchAgents/{LABEL}.plist"));
    let domain = format!("gui/{}", rustix::process::getuid().as_raw());
    Service {
        text: property_list(command, &site.service_variables),
        program: string(&command[0]),
        link: None,
        possible_links: Vec::new(),
        manager: "launchctl",
        stop: vec!["bootout".into(), format!("{domain}/{LABEL}")],
        start: vec![vec!["bootstrap".into(), domain, path.display().to_string()]],
        path,
    }
}

fn property_list(command: &[String], variables: &[(String, String)]) -> String {
    let command: String = command
        .iter()
        .map(|word| format!("    {}\n", string(word)))
        .collect();
    let variables: String = variables
        .iter()
        .map(|(name, value)| format!("    <key>{}</key>{}\n", escaped(name), string(value)))
        .collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!-- {SIGNATURE} -->
<plist version="1.0">
<dict>
  <key>Label</key><string>{LABEL}</string>
  <key>ProgramArguments</key>
  <array>
{command}  </array>
  <key>EnvironmentVariables</key>
  <dict>
{variables}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <!-- Terminals that the watcher opened must outlive it. -->
  <key>AbandonProcessGroup</key><true/>
</dict>
</plist>
"#
    )
}

fn string(text: &str) -> String {
    format!("<string>{}</string>", escaped(text))
}

fn escaped(text: &str) -> String {
    let text = text.replace('&', "&amp;");
    text.replace('<', "&lt;").replace('>', "&gt;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_stay_words_and_terminals_outlive_the_agent() {
        let command = ["/R&D/<x>/pfr".into(), "watch".into()];
        let variables = [("PATH".into(), "/opt/a&b:/bin".into())];
        insta::assert_snapshot!(property_list(&command, &variables), @r#"
        <?xml version="1.0" encoding="UTF-8"?>
        <!-- Written by pfr setup, which replaces or removes this file. -->
        <plist version="1.0">
        <dict>
          <key>Label</key><string>power-failure-resumer.watch</string>
          <key>ProgramArguments</key>
          <array>
            <string>/R&amp;D/&lt;x&gt;/pfr</string>
            <string>watch</string>
          </array>
          <key>EnvironmentVariables</key>
          <dict>
            <key>PATH</key><string>/opt/a&amp;b:/bin</string>
          </dict>
          <key>RunAtLoad</key><true/>
          <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
          <!-- Terminals that the watcher opened must outlive it. -->
          <key>AbandonProcessGroup</key><true/>
        </dict>
        </plist>
        "#);
    }
}
