//! The target for the editor of settings files. It is a part of `setup`, to which that is private.

use super::hooks::{self, Before};
use crate::fuzz::Case;

impl Case<'_> {
    /// Adding twice adds once, and removing gives back the same bytes.
    pub fn edit_settings(&self) -> bool {
        let command = hooks::command(&["/bin/pfr".into(), "hook".into()]);
        let play = |path| {
            let (original, mut before) = (self.text(path), Before::default());
            let had_none = hooks::commands(&original).ok()?.is_empty();
            let added = hooks::add(&original, &command, &mut before);
            let blames_the_file = |error| format!("{error}").contains("not valid JSON");
            let added = added
                .map_err(|error| assert!(!blames_the_file(error)))
                .ok()?;
            assert_eq!(hooks::commands(&added).unwrap(), [command.as_str(); 2]);
            assert_eq!(
                hooks::add(&added, &command, &mut Before::default()).unwrap(),
                added
            );
            let removed = hooks::remove(&added, &before).unwrap();
            match had_none {
                true => assert_eq!(removed, original),
                false => assert!(hooks::commands(&removed).unwrap().is_empty()),
            }
            Some(())
        };
        self.changed.iter().all(|path| play(path).is_some())
    }
}
