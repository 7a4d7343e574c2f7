//! Where Claude Code sends a conversation: what a transcript records, and what would decide it now.

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::Value;

use crate::agent::Destination;
use crate::system::files;

pub const VARIABLES: &[&str] = &[
    BASE_URL,
    "ANTHROPIC_BEDROCK_BASE_URL",
    "ANTHROPIC_VERTEX_BASE_URL",
    "ANTHROPIC_VERTEX_PROJECT_ID",
    "ANTHROPIC_FOUNDRY_BASE_URL",
    "ANTHROPIC_FOUNDRY_RESOURCE",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLOUD_ML_REGION",
    "ANTHROPIC_MODEL",
    "ANTHROPIC_SMALL_FAST_MODEL",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
];
const BASE_URL: &str = "ANTHROPIC_BASE_URL";
/// Also a cloud provider behind another URL. A transcript never has the URL.
const CUSTOM: &str = "customEndpoint";
const FIRST_PARTY: &str = "anthropic";
const CLOUDS: [&str; 3] = ["bedrock", "vertex", "foundry"];
const MANAGED: [&str; 2] = [
    "/etc/claude-code/managed-settings.json",
    "/Library/Application Support/ClaudeCode/managed-settings.json",
];

/// Older versions record no route, but another vendor's model shows one.
pub fn recorded(route: &str, model: &str) -> String {
    let is_foreign = !model.is_empty() && !model.contains("claude");
    if route.is_empty() && is_foreign {
        CUSTOM
    } else {
        route
    }
    .into()
}

pub fn conflict(destination: &Destination) -> Option<String> {
    let configured = configured(destination);
    let value = |name: &str| {
        configured
            .get(name)
            .map(String::as_str)
            .or(destination.environment.get(name))
    };
    let is_on = |cloud: &&str| {
        value(&format!("CLAUDE_CODE_USE_{}", cloud.to_uppercase()))
            .is_some_and(|on| !["", "0", "false"].contains(&on))
    };
    let is_custom = value(BASE_URL)
        .is_some_and(|url| !url.is_empty() && !url.starts_with("https://api.anthropic.com"));
    let now =
        CLOUDS
            .into_iter()
            .find(is_on)
            .unwrap_or(if is_custom { CUSTOM } else { FIRST_PARTY });
    let differs = match destination.recorded {
        CUSTOM => now == FIRST_PARTY,
        before => before != now && (before == FIRST_PARTY || CLOUDS.contains(&before)),
    };
    let named = |route| match route {
        CUSTOM => "a custom endpoint",
        FIRST_PARTY => "Anthropic",
        cloud => cloud,
    };
    differs.then(|| {
        format!(
            "it ran against {}, and would now go to {}",
            named(destination.recorded),
            named(now)
        )
    })
}

/// The `env` of its settings, which outranks the environment. Of two, the later counts.
fn configured(
    Destination {
        account,
        directory,
        flags,
        ..
    }: &Destination,
) -> HashMap<String, String> {
    let read = |path: PathBuf| files::read_json::<Value>(&path, 16 << 20).ok();
    let own = [
        account.folder.join("settings.json"),
        directory.join(".claude/settings.json"),
        directory.join(".claude/settings.local.json"),
    ];
    let given = flags.values("--settings").filter_map(|value| {
        serde_json::from_str(value)
            .ok()
            .or_else(|| read(directory.join(value)))
    });
    let all = own
        .into_iter()
        .filter_map(read)
        .chain(given)
        .chain(MANAGED.map(PathBuf::from).into_iter().filter_map(read));
    let variables = all
        .filter_map(|settings| settings.get("env")?.as_object().cloned())
        .flatten();
    variables
        .map(|(name, value)| {
            (
                name,
                value
                    .as_str()
                    .map_or_else(|| value.to_string(), String::from),
            )
        })
        .collect()
}
