//! The command line. Help, completions and the man page all come from here.
//!
//! Values stay text until `checked` reads them, so that a flag and its variable are judged alike.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

const EVERYDAY: &str = "\
Bring back the coding-agent sessions that were open before a power cut, a
restart or a dead terminal.

  pfr --dry-run        list what was lost and save it as a plan
  pfr --last-plan -y   open that plan and check that each session is ready
  pfr --pick           choose which sessions to open
  pfr --doctor         check that a recovery would work on this machine";

const EXIT_STATUS: &str = "\
Exit status: 0 if all is verified or there was nothing to do, 1 if not, 2 for
a wrong call.";

/// Flags of the bare command.
#[derive(Parser)]
#[command(name = "pfr", version, about = EVERYDAY, after_help = EXIT_STATUS, args_override_self = true, max_term_width = 100)]
pub struct Flags {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// List what would be opened, and open nothing
    #[arg(short = 'n', long, global = true)]
    pub dry_run: bool,
    /// Go ahead without asking
    #[arg(short, long, global = true)]
    pub yes: bool,
    /// Choose the sessions to open, with fzf if it is installed
    #[arg(long)]
    pub pick: bool,
    /// Check the set-up, and give a fix for each failed check
    #[arg(long)]
    pub doctor: bool,
    /// With --doctor: also open one real tab, with a harmless command in it
    #[arg(long, requires = "doctor", conflicts_with = "dry_run")]
    pub live: bool,
    /// Print JSON, and open nothing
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
    },
    /// Open sessions by id, id prefix, or words of the title or folder
    Restore {
        #[arg(value_name = "ID|PREFIX|WORDS", required_unless_present = "all")]
        names: Vec<String>,
        /// Open every lost session
        #[arg(long, conflicts_with_all = ["names", "directory"])]
        all: bool,
        /// Resume in this directory instead
        #[arg(long = "in", value_name = "DIR")]
        directory: Option<PathBuf>,
    },
    /// Stop offering sessions; their transcripts are untouched
    Forget {
        #[arg(value_name = "ID|PREFIX|WORDS", required = true)]
        names: Vec<String>,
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
    /// Comma list of agents [default: all] [env: PFR_PROVIDERS]
    #[arg(long, global = true, value_name = "LIST")]
    pub providers: Option<String>,
    /// Only sessions in or under ~/projects
    #[arg(long, global = true)]
    pub projects_only: bool,
    /// Keep the newest N [default: 0, no limit]
    #[arg(long, global = true, value_name = "N", allow_negative_numbers = true)]
    pub limit: Option<String>,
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
    /// auto, or by timing alone: pre_boot, density, recent [default: auto]
    #[arg(long, global = true)]
    pub mode: Option<String>,
    /// Width of a pocket of last writes [default: 180] [env: PFR_WINDOW]
    #[arg(
        long,
        global = true,
        value_name = "SECS",
        allow_negative_numbers = true
    )]
    pub window: Option<String>,
    /// How far back timing looks [default: 48] [env: PFR_LOOKBACK_HOURS]
    #[arg(long, global = true, value_name = "H", allow_negative_numbers = true)]
    pub lookback_hours: Option<String>,
    /// How long before the boot a pocket may lie [default: 900] [env: PFR_PRE_BOOT_LOOKBACK]
    #[arg(
        long,
        global = true,
        value_name = "SECS",
        allow_negative_numbers = true
    )]
    pub pre_boot_lookback: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Opening")]
pub struct Launch {
    /// The terminal to open tabs in [default: detected] [env: PFR_DRIVER]
    #[arg(long, global = true, value_name = "NAME", overrides_with_all = ["ui", "api"])]
    pub driver: Option<String>,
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
    /// Use an idle tmux pane in a session's directory, where there is one
    #[arg(long, global = true)]
    pub reuse_panes: bool,
    /// Send a prompt to the sessions that died in mid-turn; this spends tokens
    #[arg(long, global = true, value_name = "TEXT", num_args = 0..=1, require_equals = true, default_missing_value = "continue")]
    pub continue_interrupted: Option<String>,
    /// Answer to Claude's resume question: full, summary, leave [default: full] [env: PFR_RESUME_DIALOG]
    #[arg(long, global = true, value_name = "CHOICE")]
    pub resume_dialog: Option<String>,
    /// Refuse to open more than this [default: 40] [env: PFR_MAX_OPEN]
    #[arg(long, global = true, value_name = "N", allow_negative_numbers = true)]
    pub max: Option<String>,
    /// Pause between tabs [default: 0] [env: PFR_DELAY]
    #[arg(
        long,
        global = true,
        value_name = "SECS",
        allow_negative_numbers = true
    )]
    pub delay: Option<String>,
    /// Wait for the shell of a tab made by keystrokes [default: 0.55] [env: PFR_SETTLE]
    #[arg(
        long,
        global = true,
        value_name = "SECS",
        allow_negative_numbers = true
    )]
    pub settle: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Where to look")]
pub struct Places {
    /// A Claude projects folder, instead of all accounts; repeatable [env: PFR_CLAUDE_ROOT]
    #[arg(long, global = true, value_name = "DIR")]
    pub claude_root: Vec<PathBuf>,
    /// A Codex sessions folder, instead of all accounts; repeatable [env: PFR_CODEX_ROOT]
    #[arg(long, global = true, value_name = "DIR")]
    pub codex_root: Vec<PathBuf>,
    /// ntm's folder [default: ~/.local/share/ntm] [env: PFR_NTM_DATA]
    #[arg(long, global = true, value_name = "DIR")]
    pub ntm_data: Option<PathBuf>,
    /// ntm's prompt history [default: history.jsonl there] [env: PFR_NTM_HISTORY]
    #[arg(long, global = true, value_name = "PATH")]
    pub ntm_history: Option<PathBuf>,
    /// pfr's own files [default: ~/.local/state/pfr] [env: PFR_STATE_DIR]
    #[arg(long, global = true, value_name = "PATH")]
    pub state_dir: Option<PathBuf>,
    /// Pretend that the machine booted at this time [env: PFR_FAKE_BOOT]
    #[arg(
        long,
        global = true,
        value_name = "EPOCH",
        allow_negative_numbers = true
    )]
    pub fake_boot: Option<String>,
    /// A canned process table, one argv a line [env: PFR_PS_FILE]
    #[arg(long, global = true, value_name = "PATH")]
    pub ps_file: Option<PathBuf>,
}
