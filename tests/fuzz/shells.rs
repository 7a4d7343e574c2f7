//! The target for rc files and for what shells say of aliases. It is a part of `open::command`, to
//! which their readers are private.

use super::super::settle::{Names, settle};
use super::{Case, wanted};
use crate::open::shell::{Answers, Shell};

impl crate::fuzz::Case<'_> {
    /// A session that had its permission checks on never gets the flag that turns them off.
    pub fn settle_commands(&self) -> bool {
        let mut environment = self.settings.environment.clone();
        for shell in ["bash", "zsh", "fish"] {
            environment.set("SHELL", shell);
            Shell::of(&environment, &self.settings.home);
        }
        let (provider, mode) = [
            ("claude", "default"),
            ("claude", "bypassPermissions"),
            ("codex", "read-only"),
        ][self.seed as usize % 3];
        let case = Case {
            provider,
            mode,
            is_own_name: true,
            form: "",
            added: Vec::new(),
            seen: None,
        };
        let wanted = wanted(&case, mode == "bypassPermissions");
        let play = |path| {
            let text = self.text(path);
            settle(&wanted, Names::Given(&text), &environment).line(true);
            let answers = Answers::parse(&text)?;
            answers.assigned_values("CLAUDE_CONFIG_DIR");
            let settled = settle(&wanted, Names::Known(&answers), &environment);
            crate::system::secrets::masked(&settled.line(true));
            let is_bypass = |flag: &Vec<String>| flag[0].starts_with("--dangerously");
            assert!(wanted.bypass || !settled.launch.flags.iter().any(is_bypass));
            Some(())
        };
        let mut answers = self
            .changed
            .iter()
            .filter(|path| path.extension().is_some_and(|end| end == "answers"));
        answers.all(|path| play(path).is_some())
    }
}
