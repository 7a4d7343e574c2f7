//! What each target does with its files, and what must then hold.

#[allow(clippy::duplicate_mod, reason = "only a Mac's build has it otherwise")]
#[path = "../../src/system/macos/arguments.rs"]
mod macos_arguments;

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;

use super::Case;
use crate::agent::flags::{self, Given};
use crate::agent::{self, AGENTS, Baseline, accounts, dialogs};
use crate::cli::{self, Command, Settings};
use crate::cluster::{self, Outcome};
use crate::command::{self, Context};
use crate::discover::{self, Discovery, Observer};
use crate::ledger::{Event, Store, layouts, sets};
use crate::model::{Boot, Offer, Session};
use crate::open::command::Launchers;
use crate::open::layout::Layout;
use crate::plan::{self, Plan, SavedPlan};
use crate::system::child::Finished;
use crate::system::{secrets, text};
use crate::ui::{self, Ui};
use crate::{confidence, terminal};

fn look<'a>(case: &Case<'a>) -> (Discovery<'a>, Outcome) {
    let discovery = discover::begin(case.settings, case.machine(), &[]).finish(Observer::Thorough);
    let outcome = cluster::judge(&discovery.evidence());
    (discovery, outcome)
}

fn assert_printable(shown: &str) {
    let is_bad = |c| c != '\n' && text::is_unprintable(c);
    assert!(!shown.contains(is_bad), "{shown:?} would reach the screen");
}

fn show(case: &Case, offers: &[Offer]) {
    let layout = ui::Layout {
        home: &case.settings.home,
        now: case.machine().now,
        width: [None, Some(40), Some(80), Some(200)][case.seed as usize % 4],
    };
    let rows = ui::brief::order(offers.iter().collect());
    if !rows.is_empty() {
        assert_printable(&layout.entries(&rows, 1, |offer| &offer.command));
        assert_printable(&layout.brief(&rows, 24));
    }
}

/// A dry run, and all else that an agent is asked. The plan and the ledger that it saves must load.
pub fn discover(case: &Case) -> bool {
    let (settings, launchers) = (case.settings, Launchers::new(case.settings));
    let (discovery, outcome) = look(case);
    let sessions = discovery.named(&outcome, |_| true);
    let launch = Baseline {
        time: discovery.machine.boot.time,
        was_held: false,
    };
    for session in &sessions {
        agent::of(session).readiness(session, &launch, &discovery.machine);
        assert_printable(&launchers.printable(session).unwrap_or_default());
    }
    let answer = Finished {
        status: ExitStatusExt::from_raw(0),
        stdout: case.text("login"),
        stderr: String::new(),
    };
    for survey in &discovery.surveys {
        survey.agent.typed_in(&survey.account);
        survey.agent.is_logged_out(&survey.account, &answer);
        survey
            .agent
            .hook_event(case.text("hook").as_bytes(), &settings.environment);
    }
    let confidence = confidence::score(&outcome, &settings.timing);
    let mut plan = Plan::new(&discovery, &outcome, confidence, &launchers);
    plan.narrow_to(launchers.offer(sessions));
    show(case, &plan.sessions);

    let path = settings.home.join("plan.json");
    plan.save_copy(&path).unwrap();
    plan::File::read(&path).expect("a plan that was saved loads");
    let warning = Store::new(&settings.state_dir).load().warning;
    assert!(
        warning
            .as_ref()
            .is_none_or(|it| it.contains("newer version")),
        "{warning:?}"
    );
    let is_whole = |offer: &Offer| !offer.details.cwd.is_empty() && !offer.details.is_blank;
    plan.sessions.iter().any(is_whole)
}

/// What loads is the same once it has been saved and loaded again.
pub fn state(case: &Case) -> bool {
    let (folder, machine) = (&case.settings.state_dir, case.machine());
    let mut is_used = true;
    for folder in [folder, &case.settings.home.join(".version-1")] {
        let (store, id) = (Store::new(folder), "earlier-boot".into());
        let events = [Event::Boot(Boot { id, ..machine.boot })];
        let loaded = store.load();
        if let Some(changed) = loaded.ledger.changed_by(&events, machine.now)
            && store.apply(&events, machine.now).is_ok()
        {
            assert_eq!(store.load().ledger, changed);
        }
        is_used &= loaded.ledger.latest_runs().count() > 0;
    }
    let set = sets::load(folder, sets::DEFAULT).ok().flatten();
    if let Some(set) = &set {
        set.save(folder, "copy").unwrap();
        let copy = sets::load(folder, "copy").unwrap();
        assert_eq!(serde_json::json!(copy), serde_json::json!(set));
    }
    discover(case) && is_used && set.is_some_and(|set| set.members().count() > 0)
}

pub fn plans(case: &Case) -> bool {
    let (settings, launchers) = (case.settings, Launchers::new(case.settings));
    let read = |path: &_| SavedPlan::read(path, settings, true);
    let play = |saved: SavedPlan| {
        let (discovery, outcome) = look(case);
        saved.accounts(settings);
        let (plan, _) = saved.update(&discovery, &outcome, &launchers);
        show(case, &plan.sessions);
        show(case, &plan.maybe);
        let copy = settings.home.join("copy.json");
        plan.save_copy(&copy).unwrap();
        read(&copy).expect("a plan that was saved loads");
    };
    case.changed.iter().all(|path| read(path).map(play).is_ok())
}

/// Stand-ins for the terminals print the listings. What each shows is recorded, and planned for again.
pub fn layouts(case: &Case) -> bool {
    let (mut settings, (discovery, outcome)) = (case.settings.clone(), look(case));
    settings.opening.terminal.reuse_panes = true;
    let mut sessions = discovery.named(&outcome, |_| true);
    sessions[0].opened_at = Some(0.0.into());
    let is_concerned = |name: &&str| {
        let mut changed = case
            .changed
            .iter()
            .map(|path| path.strip_prefix(&settings.home));
        changed.any(|path| path.unwrap().to_string_lossy().contains(name))
    };
    let plan = |driver| {
        let (sessions, launchers) = (Vec::from_iter(&sessions), Launchers::new(&settings));
        Layout::plan(
            &sessions,
            driver,
            &settings,
            &launchers,
            &settings.state_dir,
        );
    };
    plan(terminal::named("tmux").unwrap());
    let play = |name: &str| {
        let driver = terminal::named(name).unwrap();
        let mut groups = (driver.connect)(&settings.environment, &Default::default()).groups();
        let is_used = groups.iter().any(|group| group.panes().count() > 1);
        for group in &mut groups {
            (group.terminal, group.seen) = (name.into(), Some(discovery.machine.now));
            let panes = group.tabs.iter_mut().flat_map(|tab| &mut tab.panes);
            for (pane, key) in panes.zip(sessions.iter().map(Session::key)) {
                pane.session = Some(key);
            }
        }
        layouts::update(&settings.state_dir, &groups, None).ok();
        plan(driver);
        is_used
    };
    ["tmux", "kitty", "wezterm", "zellij"]
        .into_iter()
        .filter(is_concerned)
        .all(play)
}

/// Times and names on pfr's own command line, given to a `forget` that changes nothing.
pub fn arguments(case: &Case) -> bool {
    let play = |path| {
        let words = ["pfr".into(), "--dry-run".into()]
            .into_iter()
            .chain(case.words(path));
        let (words, environment) = (
            Vec::from_iter(words.map(OsString::from)),
            &case.settings.environment,
        );
        let flags = cli::parse(&words, environment).ok()?;
        let given = Settings::new(&flags, environment, &case.settings.program).ok()?;
        let settings = Settings {
            timing: given.timing,
            filter: given.filter,
            fake_boot: given.fake_boot.or(case.settings.fake_boot),
            ..case.settings.clone()
        };
        let context = Context {
            ui: Ui::quiet(),
            ..Context::new(&flags, &settings)
        };
        if let Some(Command::Forget { naming }) = &flags.command {
            command::forget::run(&context, naming).ok();
        }
        Some(())
    };
    case.changed.iter().all(|path| play(path).is_some())
}

/// Any text is read as a screen, a command line, a macOS argument buffer and something to show.
pub fn texts(case: &Case) -> bool {
    let spec = AGENTS[case.seed as usize % AGENTS.len()].spec();
    let table = Vec::from_iter(flags::all(spec.flags).flat_map(|flag| flag.names.split('|')));
    let own_flags = table.iter().cycle().skip(case.seed as usize % 97);
    for path in &case.changed {
        let text = case.text(path);
        let heading = spec.dialogs.iter().cycle().nth(case.seed as usize % 11);
        let screen = text.replace("HEADING", heading.map_or("", |dialog| dialog.heading));
        dialogs::showing(spec.dialogs, &screen);
        dialogs::steps_to(&screen, "Resume");

        let words = case.words(path).into_iter().zip(own_flags.clone());
        let words = Vec::from_iter(words.map(|(word, flag)| word.replace("--FLAG", flag)));
        let given = Given::parse(spec.flags, &words);
        assert!(given.flags.iter().all(|flag| flag.span.end <= words.len()));
        let agent = agent::named(spec.name).unwrap();
        agent.named_in(&given);
        given.launch();
        accounts::holding(agent, text.as_ref(), &case.settings.home);

        if let Some(area) = macos_arguments::parse(text.as_bytes()) {
            assert!(
                area.argv
                    .iter()
                    .chain(&area.variables)
                    .all(|word| !word.contains('\0'))
            );
        }
        let masked = secrets::masked(&text);
        let shown = [
            text::one_line(&masked),
            text::escaped(&text),
            text::excerpt(&text, 9),
            text::shell_line_word(&text),
        ];
        assert!(!shown.concat().contains(text::is_unprintable), "{shown:?}");
        assert_eq!(
            shlex::split(&text::shell_word(&text)),
            Some(vec![text.replace('\0', "")])
        );
    }
    true
}
