//! Recognises the sessions of ntm, a tmux swarm manager that recovers its own.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::agent::jsonl::{self, Field, Lines, Next};
use crate::agent::{self, Spec};
use crate::session::Session;
use crate::settings::NtmPaths;
use crate::system::{DAY, Time, files};
use crate::text;

/// A record this much older than a session's start is not about that session.
const FAR_OLDER: Time = 7.0 * DAY;
const SIZE_LIMIT: u64 = 8 << 20;
/// People type shorter prompts, and shorter openings, by hand too.
const LEAST_EQUAL: usize = 24;
const LEAST_PREFIX: usize = 120;

/// The fields of checkpoints and manifests, and of the objects in them.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Wire<'a> {
    panes: Field<'a>,
    session_id: Field<'a>,
    project_dir: Field<'a>,
    agents: Field<'a>,
    r#type: Field<'a>,
    command: Field<'a>,
}

/// A line of the history.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Sent<'a> {
    prompt: Field<'a>,
    #[serde(alias = "timestamp")]
    ts: Field<'a>,
}

struct Pane {
    directory: PathBuf,
    kind: String,
    model: String,
    written: Time,
}

/// Marks those of `sessions` that are ntm's.
pub fn mark(paths: &NtmPaths, sessions: &mut [&mut Session]) {
    if sessions.is_empty() || !paths.exist() {
        return;
    }
    let (ids, panes) = (checkpointed_ids(&paths.data), manifest_panes(&paths.data));
    for session in sessions.iter_mut() {
        session.is_ntm = ids.contains(session.id.as_str())
            || panes
                .iter()
                .any(|pane| pane.runs(session, agent::of(session).spec()))
            || prompts(session)
                .iter()
                .any(|prompt| addresses_a_pane(prompt));
    }
    mark_by_history(&paths.history, sessions);
}

impl Pane {
    fn runs(&self, session: &Session, spec: &Spec) -> bool {
        let family = |model: &str| model.split('[').next().map(String::from);
        (self.kind == spec.name || Some(self.kind.as_str()) == spec.alias)
            && self.directory == Path::new(&session.details.cwd)
            && family(&self.model) == family(&session.details.model)
            && self.written > started(session) - FAR_OLDER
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
        let written = files::modified(&path).unwrap_or(0.0);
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

fn mark_by_history(history: &Path, sessions: &mut [&mut Session]) {
    let Ok(lines) = Lines::open(history) else {
        return;
    };
    let mut wanted: HashMap<u64, Vec<(String, usize)>> = HashMap::new();
    for (index, session) in sessions
        .iter()
        .enumerate()
        .filter(|(_, session)| !session.is_ntm)
    {
        for prompt in prompts(session)
            .into_iter()
            .filter(|prompt| prompt.chars().count() >= LEAST_EQUAL)
        {
            wanted
                .entry(opening(prompt))
                .or_default()
                .push((prompt.clone(), index));
        }
    }
    let starts: Vec<_> = sessions.iter().map(|session| started(session)).collect();
    let oldest = starts.iter().copied().fold(Time::INFINITY, Time::min) - FAR_OLDER;
    let mut older_lines = 0;
    // What cannot be read marks nothing.
    let _ = lines.backwards(|line, _| {
        let sent: Sent = str::from_utf8(line)
            .ok()
            .and_then(jsonl::parse)
            .unwrap_or_default();
        let (prompt, time) = (sent.prompt.text(), sent.ts.time().unwrap_or(Time::INFINITY));
        if let Some(alike) = wanted.get(&opening(&prompt)) {
            let prompt = jsonl::excerpt(&prompt);
            for (_, index) in alike
                .iter()
                .filter(|(ours, _)| is_same_prompt(ours, &prompt))
            {
                sessions[*index].is_ntm |= time > starts[*index] - FAR_OLDER;
            }
        }
        // Lines are in order, except where the clock was set.
        older_lines += usize::from(time < oldest);
        Next::unless(wanted.is_empty() || older_lines > 200)
    });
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

fn prompts(session: &Session) -> [&String; 2] {
    [&session.details.first_prompt, &session.details.preview]
}

fn started(session: &Session) -> Time {
    text::parse_time(&session.details.started_hint).unwrap_or(session.mtime)
}

fn read<T>(path: &Path, extract: impl Fn(Wire) -> Vec<T>) -> Vec<T> {
    let bytes = files::read(path, SIZE_LIMIT).unwrap_or_default();
    let text = String::from_utf8_lossy(files::without_bom(&bytes));
    jsonl::parse(text.trim()).map(extract).unwrap_or_default()
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}
