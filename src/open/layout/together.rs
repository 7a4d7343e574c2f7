//! Opens a row of plain tabs with one call of the terminal, where a call costs as much as a shell.

use std::path::Path;

use super::{Layout, PlannedTab};
use crate::open::attempt::{Attempt, Ticket};
use crate::open::tabs::Label;
use crate::terminal::{Handle, Position};

impl Layout<'_> {
    /// As many of `wanted` as could be had so, from the first.
    pub(super) fn open_together(&mut self, wanted: &[(&str, Ticket)]) -> Vec<(Attempt, Handle)> {
        let first = &self.queue[0];
        let is_plain = |(tab, (_, ticket)): &(&PlannedTab, &(_, Ticket))| {
            (tab.terminal, &tab.group) == (first.terminal, &first.group)
                && matches!(&tab.steps[..], [(only, _)] if only.session == ticket.session)
                && tab.idle.is_none()
                && !tab.layout.is_active
        };
        let plain = self.queue.iter().zip(wanted).take_while(is_plain);
        let positions = Vec::from_iter(plain.map_while(|(tab, _)| {
            let Some(group) = &tab.group else {
                return Some([Position::Anywhere]);
            };
            Some([Position::Tab {
                group,
                layout: &tab.layout,
                beside: Some(self.groups.get(&(tab.terminal, group.clone()))?),
                splits: &[],
                first_spare: 0,
            }])
        }));
        let tabs = &mut self.terminals[first.terminal];
        if positions.len() < 2 || !tabs.can_open_together() {
            return Vec::new();
        }
        let labelled = (wanted.iter().zip(&positions)).map(|((title, ticket), positions)| {
            let directory = Path::new(&ticket.directory);
            let label = Label {
                title,
                directory,
                positions,
            };
            (label, ticket)
        });
        let opened = tabs.open_together(&Vec::from_iter(labelled));
        self.queue.drain(..opened.len());
        opened
    }
}
