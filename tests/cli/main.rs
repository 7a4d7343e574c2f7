//! Tests of the binary, in a scratch HOME.

mod support;

mod accounts;
mod asking;
mod claude_transcripts;
mod codex_rollouts;
mod commands;
mod damage;
mod demo;
mod dialogs;
mod doctor;
mod flags;
mod hook;
mod identity;
mod imports;
mod install;
mod kills;
mod ledger;
mod left_out;
mod losses;
mod manual;
mod notify;
mod opening;
mod ordinary_days;
mod other_agents;
mod plans;
mod promises;
mod python_faults;
mod released;
mod resume_command;
mod running;
mod setup;
mod terminals;
mod timing;
mod watch;
mod wording;
