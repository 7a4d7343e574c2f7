//! Any alias made of an agent's flags, on any recorded run: nothing is granted and no restriction goes.

#[path = "../fuzz/shells.rs"]
mod fuzz;

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::settle::{Names, settle};
use super::wanted::Wanted;
use crate::agent::flags::{self, Effect, Flag, Given};
use crate::agent::{self, Agent, accounts};
use crate::cli::{self, Settings};
use crate::model::{Details, Launch, Reason, Session, SessionId, Stored};
use crate::open::shell::Answers;
use crate::system::environment::Environment;

/// A flag of the table, with a value if it takes one.
#[derive(Clone, Debug)]
struct Used {
    flag: Flag,
    name: &'static str,
    value: Option<&'static str>,
}

#[derive(Clone, Debug)]
struct Case {
    provider: &'static str,
    is_own_name: bool,
    /// `{}` stands for the program and its flags.
    form: &'static str,
    added: Vec<Used>,
    seen: Option<Vec<Used>>,
    mode: &'static str,
}

const FORMS: [&str; 7] = [
    "alias:{}",
    "alias:A=1 command {}",
    "alias:jail --strict -- {}",
    "alias:clear; jail {}",
    "function:jail {} \"$@\"",
    "function:export A=1\ncommand {} \"$@\"",
    "function:cd ~/work && jail {} \"$@\"",
];

fn used(agent: &dyn Agent, most: usize) -> impl Strategy<Value = Vec<Used>> + use<> {
    let all = flags::all(agent.spec().flags)
        .filter(|flag| !flag.names.contains(':') && flag.effect != Effect::Selects);
    let all = all.flat_map(|flag| {
        let values = match flag.effect {
            _ if flag.takes.is_empty() => vec![None],
            Effect::Mode(narrow) => vec![Some(narrow[0]), Some("wide")],
            _ => vec![Some("/usr"), Some("/etc")],
        };
        flag.names.split('|').flat_map(move |name| {
            values
                .clone()
                .into_iter()
                .map(move |value| Used { flag, name, value })
        })
    });
    subsequence(Vec::from_iter(all), 0..=most).prop_shuffle()
}

fn cases() -> impl Strategy<Value = Case> {
    select(&["claude", "codex", "copilot", "gemini", "cursor"][..]).prop_flat_map(|provider| {
        let agent = agent::named(provider).unwrap();
        let modes = [agent.spec().modes, &[""]].concat();
        (
            any::<bool>(),
            select(&FORMS[..]),
            used(agent, 4),
            prop::option::of(used(agent, 4)),
            select(modes),
        )
            .prop_map(move |(is_own_name, form, added, seen, mode)| Case {
                provider,
                is_own_name,
                form,
                added,
                seen,
                mode,
            })
    })
}

fn words(flags: &[Used]) -> Vec<String> {
    flags
        .iter()
        .flat_map(|used| [Some(used.name), used.value])
        .flatten()
        .map(String::from)
        .collect()
}

static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let environment = Environment::from_iter([("HOME", "/nowhere")]);
    let flags = cli::parse(&["pfr".into()], &environment).unwrap();
    Settings::new(&flags, &environment, "/bin/pfr".as_ref()).unwrap()
});

fn wanted(case: &Case, is_bypass: bool) -> Wanted {
    let (agent, settings) = (agent::named(case.provider).unwrap(), &*SETTINGS);
    let launch =
        |seen: &Vec<Used>| -> Launch { Given::parse(agent.spec().flags, &words(seen)).launch() };
    let session = Session {
        loss: None,
        around: None,
        opened_at: None,
        provider: case.provider,
        account: accounts::in_folder(
            agent,
            &settings.home.join(agent.spec().folder),
            &settings.home,
        ),
        stored: Stored {
            id: SessionId::new("id").unwrap(),
            path: "/nowhere".into(),
            written: 0.0.into(),
            size: 0,
        },
        details: Details {
            cwd: "/".into(),
            permission_mode: case.mode.into(),
            bypass: is_bypass,
            ..Details::default()
        },
        reason: Reason::Picked,
        lost_at: None,
        launch: case.seen.as_ref().map(launch),
        place: None,
        selector: None,
        was_idle: false,
        moved: false,
    };
    Wanted::new(&session, settings, None)
}

proptest! {
    #![proptest_config(crate::seeded(1500))]

    #[test]
    fn the_command_grants_nothing_new_and_keeps_every_restriction(case in cases()) {
        let spec = agent::named(case.provider).unwrap().spec();
        let is_bypass = spec.modes.last() == Some(&case.mode);
        let name = spec.alias.filter(|_| !case.is_own_name).unwrap_or(spec.program);
        let (kind, form) = case.form.split_once(':').unwrap();
        let text = form.replace("{}", &[vec![spec.program.into()], words(&case.added)].concat().join(" "));
        let listing = if kind == "alias" { format!("{name}='{text}'") } else { format!("{name} () {{\n{text}\n}}") };
        let answers = Answers::parse(&format!("\0start\0\0\0{kind}\0{name}\0{listing}\0end\0\0")).unwrap();

        let settled = settle(&wanted(&case, is_bypass), Names::Known(&answers), &Environment::default());
        prop_assert!(settled.refusal.is_none());
        // What a shell would run.
        let line = settled.line(true);
        let line = match line.strip_prefix(&format!("{name} ")).filter(|_| answers.defines(name)) {
            Some(rest) => format!("{} {rest}", text.replace("\"$@\"", "")),
            None => line,
        };
        let all = shlex::split(&line).unwrap();
        let start = all.iter().position(|word| word == spec.program).unwrap();
        let got = Given::parse(spec.flags, &all[start + 1..]).flags;
        let is = |flag: &flags::GivenFlag, used: &Used| used.flag.names.split('|').next() == Some(&flag.name) && flag.values.first().map(String::as_str) == used.value;

        let seen = || case.seen.iter().flatten();
        for flag in &got {
            let is_allowed = match flag.effect {
                Effect::Bypass => is_bypass,
                Effect::Grants => seen().any(|used| is(flag, used)),
                Effect::Mode(_) => is_bypass || flag.values != ["wide"],
                _ => true,
            };
            prop_assert!(is_allowed, "{} in {}", flag.name, line);
        }
        for used in seen().chain(&case.added).filter(|used| used.flag.effect == Effect::Restricts) {
            prop_assert!(got.iter().any(|flag| is(flag, used)), "no {} in {}", used.name, line);
        }
        let keeps_bypass = got.iter().any(|flag| flag.effect == Effect::Bypass) || (is_bypass && !settled.is_narrowed);
        prop_assert!(!(keeps_bypass && text.contains("jail")) || line.contains("jail"), "{}", line);
    }
}
