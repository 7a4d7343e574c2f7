//! The command line. Help, completions and the man page all come from here.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};

use super::{DriverChoice, ResumeDialog};
use crate::agent::AGENTS;
use crate::model::{Mode, Moment};
use crate::terminal::DRIVERS;

const EVERYDAY: &str = "\
Bring back the coding-agent sessions that were open before a power cut, a
restart or a dead terminal.

  pfr                  show what was lost, and offer to open it
  pfr --pick           choose which sessions to open
  pfr restore .        open only those of this folder
  pfr restore --last   reopen the tab that you just closed
  pfr save             before a planned restart
  pfr --doctor         check that a recovery would work on this machine
  pfr --dry-run        only list, and save the list as a plan
  pfr --last-plan -y   open that plan without asking";

/// The flags that `-h` shows.
pub const EVERYDAY_FLAGS: [&str; 11] = [
    "dry_run",
    "yes",
    "verbose",
    "pick",
    "doctor",
    "json",
    "last_plan",
    "providers",
    "driver",
    "print",
    "no_layout",
];

const EXIT_STATUS: &str = "\
Exit status: 0 if all is verified or there was nothing to do, 1 if not, 2 for
a wrong call.";

/// Flags of the bare command.
#[derive(Parser)]
#[command(name = "pfr", version, about = EVERYDAY, after_help = EXIT_STATUS, args_override_self = true, allow_negative_numbers = true, max_term_width = 100)]
pub struct Flags {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// List what would be opened, and open nothing
    #[arg(short = 'n', long, global = true)]
    pub dry_run: bool,
    /// Go ahead without asking
    #[arg(short, long, global = true)]
    pub yes: bool,
    /// Show all details, as when the output is piped
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// Choose the sessions to open, with fzf if it is installed
    #[arg(long)]
    pub pick: bool,
    /// Check the set-up, and give a fix for each failed check
    #[arg(long)]
    pub doctor: bool,
    /// With --doctor: also open one real tab, with a harmless command in it
    #[arg(long, requires = "doctor", conflicts_with_all = ["dry_run", "print"])]
    pub live: bool,
    /// Print JSON, and open no session
    #[arg(long, global = true)]
    pub json: bool,
    /// Save a plan and send a desktop notification, if sessions were lost
    #[arg(long, conflicts_with_all = ["json", "doctor", "plan", "last_plan", "no_save_plan"])]
    pub notify: bool,
    #[command(flatten)]
    pub plans: Plans,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub launch: Launch,
    #[command(flatten)]
    pub places: Places,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show the running, lost and maybe-lost sessions, with the evidence
    List {
        /// Add the closed ones
        #[arg(long)]
        all: bool,
        /// Show the saved sets instead
        #[arg(long, conflicts_with = "all")]
        saved: bool,
        /// For the shells' completion
        #[arg(long, hide = true)]
        words: bool,
    },
    /// Record the running sessions, with their flags and places, as a set
    Save {
        #[arg(default_value = "default", value_parser = set_name)]
        name: String,
    },
    /// Open sessions by row number, folder, branch, id or words of the title
    Restore {
        #[command(flatten)]
        naming: Naming,
        /// Resume one session in this terminal
        #[arg(long, conflicts_with_all = ["print", "json"])]
        here: bool,
        /// Resume in this directory instead
        #[arg(long = "in", value_name = "DIR", conflicts_with_all = ["all", "saved"])]
        directory: Option<PathBuf>,
        /// Open them though their provider or flags cannot be restored, with permission checks on
        #[arg(long, conflicts_with = "all")]
        force: bool,
    },
    /// Stop offering sessions; their transcripts are untouched
    Forget {
        #[command(flatten)]
        naming: Naming,
    },
    /// Drop the records of sessions that are closed or gone
    Prune,
    /// Add the optional hooks and login service, asking first
    Setup {
        /// Take them away again
        #[arg(long)]
        remove: bool,
        /// Have the watcher reopen sessions that crash
        #[arg(long, conflicts_with = "remove")]
        revive: bool,
    },
    /// Keep the ledger current and announce losses, in the foreground
    Watch {
        /// Reopen a session that crashes while the machine stays up
        #[arg(long)]
        revive: bool,
        /// Stop the watcher from reviving and notifying
        #[arg(long, conflicts_with_all = ["revive", "unpause"])]
        pause: bool,
        /// Undo --pause
        #[arg(long, conflicts_with = "revive")]
        unpause: bool,
    },
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
    #[command(hide = true)]
    Hook { provider: String },
}

#[derive(Args)]
pub struct Naming {
    /// A row of the last list (2, 2-5), a folder, a branch, an id, or words of a title
    #[arg(value_name = "NAME", required_unless_present_any = ["all", "last", "saved"])]
    pub names: Vec<String>,
    /// Every lost session, or every one that the words match
    #[arg(long)]
    pub all: bool,
    /// The latest loss, or the tab that was just closed
    #[arg(long, conflicts_with_all = ["names", "all"])]
    pub last: bool,
    /// A set that pfr save has recorded
    #[arg(long, value_name = "SET", num_args = 0..=1, default_missing_value = "default", value_parser = set_name, conflicts_with_all = ["names", "all", "last"])]
    pub saved: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Plans")]
pub struct Plans {
    /// Use the last saved plan instead of discovering
    #[arg(long, overrides_with = "plan")]
    pub last_plan: bool,
    /// Use this plan instead of discovering
    #[arg(long, value_name = "PATH")]
    pub plan: Option<PathBuf>,
    /// Also save the plan here
    #[arg(long, value_name = "PATH")]
    pub save_plan: Option<PathBuf>,
    /// Leave last-plan.json as it is
    #[arg(long, global = true)]
    pub no_save_plan: bool,
    /// Accept a plan from another boot, over a day old, or from the future
    #[arg(long)]
    pub force_stale_plan: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Which sessions")]
pub struct Selection {
    /// Comma list of agents
    #[arg(long, global = true, value_name = "LIST", env = "PFR_PROVIDERS", default_value = "all", value_parser = providers)]
    pub providers: ::std::vec::Vec<&'static str>,
    /// Only sessions in or under ~/projects
    #[arg(long, global = true)]
    pub projects_only: bool,
    /// Keep the newest N; 0 keeps all
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    pub limit: usize,
    /// Offer running sessions too
    #[arg(long, global = true)]
    pub force_reopen: bool,
    /// Keep subagents
    #[arg(long, global = true)]
    pub include_subagents: bool,
    /// Keep runs that were never in a terminal
    #[arg(long, global = true)]
    pub include_headless: bool,
    /// Keep the panes of ntm swarms
    #[arg(long, global = true)]
    pub include_ntm: bool,
    /// Decide by timing alone, unless auto
    #[arg(long, global = true, default_value = "auto", ignore_case = true, value_parser = one_of(MODES.into()))]
    pub mode: ::std::option::Option<Mode>,
    /// Width of a pocket of last writes
    #[arg(long, global = true, value_name = "SECS", env = "PFR_WINDOW", default_value = "180", value_parser = number)]
    pub window: f64,
    /// How far back timing looks
    #[arg(long, global = true, value_name = "H", env = "PFR_LOOKBACK_HOURS", default_value = "48", value_parser = number)]
    pub lookback_hours: f64,
    /// How long before the boot a pocket may lie
    #[arg(long, global = true, value_name = "SECS", env = "PFR_PRE_BOOT_LOOKBACK", default_value = "900", value_parser = number)]
    pub pre_boot_lookback: f64,
}

#[derive(Args)]
#[command(next_help_heading = "Opening")]
pub struct Launch {
    /// The terminal to open tabs in
    #[arg(
        long,
        global = true,
        value_name = "NAME",
        env = "PFR_DRIVER",
        default_value = "auto",
        ignore_case = true
    )]
    #[arg(value_parser = one_of(drivers()), overrides_with_all = ["ui", "api"])]
    pub driver: DriverChoice,
    /// --driver ui: Ghostty on macOS, with a keystroke fallback
    #[arg(long, global = true, overrides_with = "api")]
    pub ui: bool,
    /// --driver api: Ghostty on macOS, by scripting only
    #[arg(long, global = true)]
    pub api: bool,
    /// Print one line of shell a session instead of opening it
    #[arg(long, global = true)]
    pub print: bool,
    /// Open tabs, the default [env: PFR_OPEN_MODE=tab]
    #[arg(long, global = true, overrides_with = "windows")]
    pub tabs: bool,
    /// Open windows [env: PFR_OPEN_MODE=window]
    #[arg(long, global = true)]
    pub windows: bool,
    #[arg(
        long,
        global = true,
        hide = true,
        env = "PFR_OPEN_MODE",
        default_value = "tab",
        ignore_case = true
    )]
    pub open_mode: OpenMode,
    /// Open a flat list of tabs, and not where the sessions were
    #[arg(long, global = true)]
    pub no_layout: bool,
    /// Use any idle shell in a session's directory, where there is one
    #[arg(long, global = true)]
    pub reuse_panes: bool,
    /// Send a prompt to the sessions that died in mid-turn; this spends tokens
    #[arg(long, global = true, value_name = "TEXT", num_args = 0..=1, require_equals = true, default_missing_value = "continue", value_parser = some_text)]
    pub continue_interrupted: Option<String>,
    /// Answer to Claude's resume question
    #[arg(
        long,
        global = true,
        value_name = "CHOICE",
        env = "PFR_RESUME_DIALOG",
        default_value = "full",
        ignore_case = true
    )]
    pub resume_dialog: ResumeDialog,
    /// Refuse to open more than this
    #[arg(
        long,
        global = true,
        value_name = "N",
        env = "PFR_MAX_OPEN",
        default_value_t = 40
    )]
    pub max: usize,
    /// Pause between tabs
    #[arg(long, global = true, value_name = "SECS", env = "PFR_DELAY", default_value = "0", value_parser = wait)]
    pub delay: Duration,
    /// Wait for the shell of a tab made by keystrokes
    #[arg(long, global = true, value_name = "SECS", env = "PFR_SETTLE", default_value = "0.55", value_parser = wait)]
    pub settle: Duration,
    #[arg(long, global = true, hide = true, env = "PFR_VERIFY_TIMEOUT", default_value = "15", value_parser = wait)]
    pub verify_timeout: Duration,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum OpenMode {
    Tab,
    Window,
}

#[derive(Args)]
#[command(next_help_heading = "Where to look")]
pub struct Places {
    /// A Claude projects folder, instead of all accounts; repeatable
    #[arg(env = "PFR_CLAUDE_ROOT", long, global = true, value_name = "DIR")]
    pub claude_root: Vec<PathBuf>,
    /// A Codex sessions folder, instead of all accounts; repeatable
    #[arg(env = "PFR_CODEX_ROOT", long, global = true, value_name = "DIR")]
    pub codex_root: Vec<PathBuf>,
    /// ntm's folder [default: ~/.local/share/ntm]
    #[arg(env = "PFR_NTM_DATA", long, global = true, value_name = "DIR")]
    pub ntm_data: Option<PathBuf>,
    /// ntm's prompt history [default: history.jsonl there]
    #[arg(env = "PFR_NTM_HISTORY", long, global = true, value_name = "PATH")]
    pub ntm_history: Option<PathBuf>,
    /// pfr's own files [default: ~/.local/state/pfr]
    #[arg(env = "PFR_STATE_DIR", long, global = true, value_name = "PATH")]
    pub state_dir: Option<PathBuf>,
    /// Pretend that the machine booted at this time
    #[arg(env = "PFR_FAKE_BOOT", 
        long,
        global = true,
        value_name = "EPOCH", value_parser = number.map(Moment::from)
    )]
    pub fake_boot: Option<Moment>,
    /// A canned process table, one argv a line
    #[arg(env = "PFR_PS_FILE", long, global = true, value_name = "PATH")]
    pub ps_file: Option<PathBuf>,
}

const MODES: [(&str, Option<Mode>); 4] = [
    ("auto", None),
    ("pre_boot", Some(Mode::PreBoot)),
    ("density", Some(Mode::Density)),
    ("recent", Some(Mode::Recent)),
];

fn drivers() -> Vec<(&'static str, DriverChoice)> {
    let named = DRIVERS
        .iter()
        .map(|driver| (driver.name, DriverChoice::Named(driver)));
    named
        .chain([
            ("print", DriverChoice::Print),
            ("auto", DriverChoice::Detect),
        ])
        .collect()
}

fn one_of<T: Copy + Send + Sync + 'static>(
    choices: Vec<(&'static str, T)>,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|(name, _)| *name)).try_map(move |given| {
        let chosen = choices
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(&given));
        chosen
            .map(|(_, value)| *value)
            .ok_or("it is not one of the choices")
    })
}

fn providers(list: &str) -> Result<Vec<&'static str>, String> {
    let all: Vec<_> = AGENTS.iter().map(|agent| agent.spec().name).collect();
    if list.trim().eq_ignore_ascii_case("all") {
        return Ok(all);
    }
    let names = list
        .split(',')
        .map(str::trim)
        .filter(|name| !name.is_empty());
    let known = names.map(|name| {
        all.iter()
            .copied()
            .find(|known| known.eq_ignore_ascii_case(name))
    });
    let known = known
        .collect::<Option<Vec<_>>>()
        .filter(|names| !names.is_empty());
    known.ok_or_else(|| format!("it must be a comma list of {}", all.join(", ")))
}

fn number(text: &str) -> Result<f64, &'static str> {
    let number = text
        .trim()
        .parse()
        .ok()
        .filter(|number| (0.0..1e12).contains(number));
    number.ok_or("it must be a number, 0 or more")
}

fn wait(text: &str) -> Result<Duration, &'static str> {
    let seconds = number(text).ok().filter(|seconds| *seconds <= 86_400.0);
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("it must be a number of seconds, from 0 to 86400")
}

fn some_text(text: &str) -> Result<String, &'static str> {
    Some(text.to_owned())
        .filter(|text| !text.trim().is_empty())
        .ok_or("it needs some text")
}

/// In lower case, since a Mac's disk does not tell the cases apart.
fn set_name(text: &str) -> Result<String, &'static str> {
    let is_allowed = |c: char| c.is_alphanumeric() || "._-".contains(c);
    let is_valid = text.starts_with(char::is_alphanumeric)
        && text.len() <= 100
        && text.chars().all(is_allowed);
    is_valid
        .then(|| text.to_lowercase())
        .ok_or("it must be one short word of letters and digits, with . _ or - in it if you like")
}
