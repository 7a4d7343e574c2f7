//! The added folders, withheld tools and route that a Claude Code transcript shows. A plain resume loses them.

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use memchr::memmem::Finder;

use crate::agent::jsonl::{self, Field, LINE_LIMIT};
use crate::agent::{Reading, RecordedLaunch};
use crate::model::{is_directory_name, is_setting};
use crate::system::{files, text};

/// The first turn, with its list of tools, lies within this.
const END: u64 = 192 << 10;
/// Tools that every version has unless they are withheld. Of the first, older ones have the other name.
const LOADED: [&[&str]; 6] = [
    &["Agent", "Task"],
    &["Bash"],
    &["Edit"],
    &["Read"],
    &["Write"],
    &["Skill", "SlashCommand"],
];
/// These may be announced apart, and loaded on demand.
const DEFERRED: [&str; 3] = ["NotebookEdit", "WebFetch", "WebSearch"];
/// With none of these, the tools were named one by one.
const UNASKED: [&str; 5] = [
    "AskUserQuestion",
    "ToolSearch",
    "Skill",
    "TodoWrite",
    "ExitPlanMode",
];

jsonl::record! {
    #[serde(rename_all = "camelCase")]
    struct Record { r#type, provider, is_sidechain, attachment: Attachment, message }
    struct Message { content }
    #[serde(rename_all = "camelCase")]
    struct Attachment { r#type, snapshot: Snapshot, tools, added_names, readded_names, removed_names }
    #[serde(rename_all = "camelCase")]
    struct Snapshot { additional_working_directories }
    struct Tool { name }
}

#[derive(Default)]
struct Shown {
    route: String,
    folders: Vec<String>,
    loaded: Option<BTreeSet<String>>,
    deferred: BTreeSet<String>,
}

pub fn read(path: &Path, reading: Reading) -> io::Result<RecordedLaunch> {
    let (mut file, size) = files::open(path)?;
    let [attachment, route, folder] =
        ["\"attachment\"", "-route\"", "as a working directory"].map(Finder::new);
    let kinds = ["\"environment\"", "\"tools\"", "\"deferred_tools_delta\""].map(Finder::new);
    let parts = match reading == Reading::Ends && size > 2 * END {
        true => vec![0..END, size - END / 4..size],
        false => Vec::from_iter(Some(0..size)),
    };
    let (mut shown, mut line) = (Shown::default(), Vec::new());
    for part in parts {
        file.seek(SeekFrom::Start(part.start))?;
        let mut reader = BufReader::with_capacity(64 << 10, (&file).take(part.end - part.start));
        while reader
            .by_ref()
            .take(LINE_LIMIT as u64)
            .read_until(b'\n', &mut line)?
            > 0
        {
            let has = |needle: &Finder| needle.find(&line).is_some();
            if (has(&attachment) && kinds.iter().any(has)) || has(&route) || has(&folder) {
                shown.read(jsonl::parse(jsonl::text_of(&line).trim()).unwrap_or_default());
            }
            line.clear();
        }
    }
    Ok(RecordedLaunch {
        flags: shown.flags(),
        endpoint: shown.route,
        ..RecordedLaunch::default()
    })
}

impl Shown {
    fn read(
        &mut self,
        Record {
            r#type,
            provider,
            is_sidechain,
            attachment,
            message,
        }: Record,
    ) {
        let texts =
            |list: Field| serde_json::from_str::<Vec<String>>(list.raw()).unwrap_or_default();
        match attachment.r#type.word() {
            _ if is_sidechain.is_true() => {}
            _ if r#type.word() == "api-request-route" => self.route = provider.setting(),
            "environment" => {
                self.folders = texts(attachment.snapshot.additional_working_directories)
            }
            "prompt_snapshot" if attachment.tools.is_present() => {
                self.loaded = Some(
                    attachment
                        .tools
                        .list::<Tool>()
                        .iter()
                        .map(|tool| tool.name.text())
                        .collect(),
                );
            }
            "deferred_tools_delta" => {
                self.deferred.extend(
                    [attachment.added_names, attachment.readded_names]
                        .into_iter()
                        .flat_map(texts),
                );
                for name in texts(attachment.removed_names) {
                    self.deferred.remove(&name);
                    self.loaded.as_mut().map(|loaded| loaded.remove(&name));
                }
            }
            _ => self.folders.extend(added_folder(
                &message
                    .object::<Message>()
                    .unwrap_or_default()
                    .content
                    .text(),
            )),
        }
    }

    fn flags(&self) -> Vec<String> {
        let is_there = |folder: &&String| is_directory_name(folder) && Path::new(folder).is_dir();
        let folders = self
            .folders
            .iter()
            .filter(is_there)
            .flat_map(|folder| ["--add-dir", folder]);
        let mut flags: Vec<_> = folders.map(String::from).collect();
        let Some(loaded) = &self.loaded else {
            return flags;
        };
        let has = |name: &&str| loaded.contains(*name) || self.deferred.contains(*name);
        if !UNASKED.iter().any(has) {
            let own = loaded
                .iter()
                .filter(|name| is_setting(name) && !name.starts_with("mcp__"));
            flags.extend(["--tools".into(), Vec::from_iter(own.cloned()).join(",")]);
            return flags;
        }
        // With no announcement, it is not known which were to be had on demand.
        let deferred = DEFERRED
            .iter()
            .filter(|_| !self.deferred.is_empty() || !has(&"ToolSearch"));
        let all = LOADED.into_iter().chain(deferred.map(std::slice::from_ref));
        let withheld: Vec<_> = all
            .filter(|names| !names.iter().any(has))
            .map(|names| names[0].to_owned())
            .collect();
        flags.extend(
            (!withheld.is_empty())
                .then(|| "--disallowedTools".into())
                .into_iter()
                .chain(withheld),
        );
        flags
    }
}

/// What `/add-dir` prints when it has worked.
fn added_folder(output: &str) -> Option<String> {
    let plain = console::strip_ansi_codes(output.strip_prefix("<local-command-stdout>Added ")?);
    let (folder, _) = plain.split_once(" as a working directory")?;
    (!folder.contains(text::is_unprintable)).then(|| folder.into())
}
