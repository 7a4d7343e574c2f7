//! Seeded days, played through the agents' readers and the ledger.

mod machine;
pub mod rows;
mod story;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use self::machine::{Computer, DAY, HOUR, MINUTE, Program};
use self::story::{Allowed, Player, Story, stories};
use crate::cluster::{self, Outcome, losses, retire};
use crate::discover::{Discovery, Observer};
use crate::model::{Reason, Verdict};

/// Of each tab. A session that was not read is closed.
fn reasons(computer: &Computer, discovery: &Discovery, outcome: &Outcome) -> Vec<Reason> {
    let of = |key| {
        let position = discovery.found.iter().position(|found| found.key() == key);
        position.map_or(Reason::EndedEarlier, |at| {
            outcome.verdicts[at].reason.clone()
        })
    };
    computer
        .tabs
        .iter()
        .map(|tab| of(tab.key.clone()))
        .collect()
}

fn first_wrong(reasons: &[Reason], allowed: &[Allowed]) -> Option<usize> {
    (0..reasons.len()).find(|&tab| !allowed[tab].contains(&reasons[tab].verdict()))
}

fn verdicts_by(observer: Observer, computer: &Computer) -> Vec<Verdict> {
    let discovery = computer.look(observer);
    let outcome = cluster::judge(&discovery.evidence());
    reasons(computer, &discovery, &outcome)
        .iter()
        .map(Reason::verdict)
        .collect()
}

fn verdicts(computer: &Computer) -> Vec<Verdict> {
    verdicts_by(Observer::Command, computer)
}

fn played(story: &Story) -> Computer {
    Player::play(story, &mut |_, _, _| {}).computer
}

proptest! {
    #![proptest_config(crate::seeded(std::env::var("DAYS").map_or(40, |n| n.parse().unwrap())))]

    #[test]
    fn every_verdict_is_true_to_what_happened(story in stories()) {
        Player::play(&story, &mut |computer, discovery, allowed| {
            let reasons = reasons(computer, discovery, &cluster::judge(&discovery.evidence()));
            if let Some(tab) = first_wrong(&reasons, allowed) {
                let key = &computer.tabs[tab].key;
                panic!("{key} is {:?}, not {:?}; boots {:?}, now {}: {:?}", reasons[tab], allowed[tab], computer.boots, computer.now, discovery.history(key));
            }
        });
    }

    #[test]
    fn the_length_of_an_outage_does_not_matter(mut story in stories()) {
        let after = |story: &mut Story, outage| {
            story.chapters.last_mut().unwrap().outage = outage;
            let computer = played(story);
            // Where there is only timing, the outage is the evidence.
            let has_records = |(_, tab): &(_, &machine::Tab)| tab.program != Program::Rows;
            Vec::from_iter(verdicts(&computer).into_iter().zip(&computer.tabs).filter(has_records).map(|(verdict, _)| verdict))
        };
        prop_assert_eq!(after(&mut story, 20.0 * MINUTE), after(&mut story, 60.0 * DAY));
    }

    #[test]
    fn headless_runs_and_older_sessions_do_not_matter(story in stories(), hours in prop::collection::vec(0.0..80.0, 1..9)) {
        let mut computer = played(&story);
        let before = verdicts(&computer);
        for hours in hours {
            computer.leave_transcripts(computer.now - hours * HOUR, false);
            computer.leave_transcripts(computer.boots[0] - DAY * (1.0 + hours), true);
        }
        prop_assert_eq!(&verdicts(&computer), &before, "at once");
        for _ in 0..3 {
            computer.wait(DAY);
            computer.leave_transcripts(computer.now, false);
        }
        prop_assert_eq!(verdicts(&computer), before, "days later");
    }

    #[test]
    fn who_asks_how_often_and_how_much_is_read_do_not_matter(story in stories()) {
        let mut computer = played(&story);
        let before = verdicts(&computer);
        computer.wait(10.0 * MINUTE);
        prop_assert_eq!(&verdicts_by(Observer::Watcher(None), &computer), &before, "the watcher");
        computer.settings.providers = vec!["codex"];
        computer.look(Observer::Command);
        computer.settings.providers = vec!["claude", "codex", "rows"];
        prop_assert_eq!(&verdicts(&computer), &before, "again");
        prop_assert_eq!(verdicts_by(Observer::Thorough, &computer), before, "reading all");
    }

    #[test]
    fn restoring_part_of_a_loss_leaves_the_rest_as_it_was(story in stories(), chosen: u8) {
        let mut computer = played(&story);
        let mut expected = verdicts(&computer);
        for (tab, verdict) in expected.iter_mut().enumerate() {
            if *verdict == Verdict::Lost && chosen >> (tab % 8) & 1 == 1 {
                computer.wait(1.0);
                computer.start(tab);
                *verdict = Verdict::Running;
            }
        }
        prop_assert_eq!(verdicts(&computer), expected);
    }
}

#[test]
fn without_any_one_rule_some_verdict_is_untrue() {
    let mut unproven = Vec::new();
    for left_out in 0..losses::RULES.len() + retire::RULES.len() {
        let (mut grouping, mut retiring) = (losses::RULES.to_vec(), retire::RULES.to_vec());
        let name = match left_out.checked_sub(grouping.len()) {
            None => grouping.remove(left_out).0.into(),
            Some(left_out) => format!("{:?}", retiring.remove(left_out).0),
        };
        unproven.push((name, grouping, retiring));
    }
    let mut runner = TestRunner::new(crate::seeded(0));
    for _ in 0..1000 {
        let story = stories().new_tree(&mut runner).unwrap().current();
        Player::play(&story, &mut |computer, discovery, allowed| {
            unproven.retain(|(_, grouping, retiring)| {
                let outcome = cluster::judge_by(grouping, retiring, &discovery.evidence());
                first_wrong(&reasons(computer, discovery, &outcome), allowed).is_none()
            });
        });
        if unproven.is_empty() {
            return;
        }
    }
    panic!(
        "no story needs {:?}",
        Vec::from_iter(unproven.iter().map(|(name, ..)| name))
    );
}
