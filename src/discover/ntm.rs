//! Recognises the sessions of ntm, a tmux swarm manager that recovers its own.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::agent::Spec;
use crate::agent::jsonl::{self, Lines, Next};
use crate::cli::NtmPaths;
use crate::model::{Details, Moment, Span, Stored};
use crate::system::files;

/// A record this much older than a session's start is not about that session.
const FAR_OLDER: Span = Span::days(7);
const SIZE_LIMIT: u64 = 8 << 20;
/// People type shorter prompts, and shorter openings, by hand too.
const LEAST_EQUAL: usize = 24;
const LEAST_PREFIX: usize = 120;

jsonl::record! {
    /// The fields of checkpoints and manifests, and of the objects in them.
    struct Wire { panes, session_id, project_dir, agents, r#type, command }

    /// A line of the history.
    struct Sent {
        prompt,
        #[serde(alias = "timestamp")]
        ts,
    }
}

struct Pane {
    directory: PathBuf,
    kind: String,
    model: String,
    written: Option<Moment>,
}

/// All that ntm has recorded.
pub struct Swarm {
    ids: HashSet<String>,
    panes: Vec<Pane>,
    /// The prompts that it sent and when, by their openings.
    sent: foldhash::HashMap<u64, Vec<(String, Option<Moment>)>>,
}

impl Swarm {
    pub fn load(paths: &NtmPaths) -> Option<Self> {
        paths.exist().then(|| Self {
            ids: checkpointed_ids(&paths.data),
            panes: manifest_panes(&paths.data),
            sent: sent_prompts(&paths.history),
        })
    }

    pub fn runs(&self, spec: &Spec, stored: &Stored, details: &Details) -> bool {
        let since = Moment::parse(&details.started_hint).unwrap_or(stored.written) - FAR_OLDER;
        let family = |model: &str| model.split('[').next().map(String::from);
        let is_its = |pane: &Pane| {
            (pane.kind == spec.name || Some(pane.kind.as_str()) == spec.alias)
                && pane.directory == Path::new(&details.cwd)
                && family(&pane.model) == family(&details.model)
                && pane.written > Some(since)
        };
        let was_sent = |prompt: &String| {
            let mut alike = self.sent.get(&opening(prompt)).into_iter().flatten();
            prompt.chars().count() >= LEAST_EQUAL
                && alike.any(|(sent, time)| {
                    time.is_none_or(|time| time > since)
                        && is_same_prompt(prompt, &jsonl::excerpt(sent))
                })
        };
        let mut prompts = [&details.first_prompt, &details.preview].into_iter();
        details.origin == crate::model::Origin::Terminal
            && (self.ids.contains(stored.id.as_str())
                || self.panes.iter().any(is_its)
                || prompts.any(|prompt| addresses_a_pane(prompt) || was_sent(prompt)))
    }
}

fn checkpointed_ids(data: &Path) -> HashSet<String> {
    let checkpoints = entries(&data.join("checkpoints")).flat_map(|swarm| entries(&swarm));
    let ids = |wire: Wire| {
        wire.panes
            .list::<Wire>()
            .iter()
            .map(|pane| pane.session_id.text().to_lowercase())
            .collect()
    };
    checkpoints
        .flat_map(|folder| read(&folder.join("session.json"), ids))
        .collect()
}

fn manifest_panes(data: &Path) -> Vec<Pane> {
    let panes = |path: PathBuf| {
        let written = files::modified(&path);
        read(&path, |manifest| {
            let pane = |agent: &Wire| {
                Some(Pane {
                    directory: manifest.project_dir.text().into(),
                    kind: agent.r#type.text().to_lowercase(),
                    model: model_in(&agent.command.text())?,
                    written,
                })
            };
            manifest
                .agents
                .list::<Wire>()
                .iter()
                .filter_map(pane)
                .collect()
        })
    };
    entries(&data.join("manifests")).flat_map(panes).collect()
}

fn model_in(command: &str) -> Option<String> {
    let mut words = command.split([' ', '=']).filter(|word| !word.is_empty());
    words.find(|word| matches!(*word, "-m" | "--model"))?;
    Some(words.next()?.trim_matches(['\'', '"']).to_owned())
}

fn sent_prompts(history: &Path) -> foldhash::HashMap<u64, Vec<(String, Option<Moment>)>> {
    let mut prompts: foldhash::HashMap<_, Vec<_>> = Default::default();
    let read = |line: &[u8], _| {
        let sent: Sent = str::from_utf8(line)
            .ok()
            .and_then(jsonl::parse)
            .unwrap_or_default();
        let prompt = sent.prompt.text();
        prompts
            .entry(opening(&prompt))
            .or_default()
            .push((prompt, sent.ts.time()));
        Next::Line
    };
    // What cannot be read marks nothing.
    let _ = Lines::open(history).and_then(|lines| lines.backwards(read));
    prompts
}

/// A digest that is the same for all prompts that could match, however they are spaced.
fn opening(prompt: &str) -> u64 {
    let letters = prompt
        .chars()
        .filter(|c| !c.is_whitespace())
        .take(LEAST_PREFIX / 2);
    letters.fold(0, |digest, c| {
        digest.wrapping_mul(31).wrapping_add(c.into())
    })
}

fn is_same_prompt(a: &str, b: &str) -> bool {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    long.starts_with(short) && (short.len() == long.len() || short.chars().count() >= LEAST_PREFIX)
}

/// `PANE 3 OWNERSHIP`, `NTM campaign`, `NTM swarm`, or `pane 2` with `NTM` soon after.
fn addresses_a_pane(prompt: &str) -> bool {
    let after_number = |label: &'static str| {
        prompt.match_indices(label).filter_map(move |(at, _)| {
            let rest = &prompt[at + label.len()..];
            let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
            (after.len() < rest.len()).then_some(after)
        })
    };
    let mentions_ntm = |rest: &str| rest.chars().take(83).collect::<String>().contains("NTM");
    prompt.contains("NTM campaign")
        || prompt.contains("NTM swarm")
        || after_number("PANE ").any(|rest| rest.starts_with(" OWNERSHIP"))
        || after_number("pane ")
            .chain(after_number("panes "))
            .any(mentions_ntm)
}

fn read<T>(path: &Path, extract: impl Fn(Wire) -> Vec<T>) -> Vec<T> {
    let text = files::read_text(path, SIZE_LIMIT).unwrap_or_default();
    jsonl::parse(text.trim()).map(extract).unwrap_or_default()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}
