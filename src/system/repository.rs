//! The little that pfr reads of a git checkout.

use std::path::{Path, PathBuf};

use super::files;

/// The repository that a directory is in, the main one for a worktree; else the directory itself.
pub fn project(directory: &Path, home: &Path) -> PathBuf {
    let main = git_folder(directory).and_then(|git| {
        let shared = git.ancestors().find(|folder| folder.ends_with(".git"))?;
        shared.parent().map(PathBuf::from)
    });
    // A repository of dotfiles does not make one project of all that is below it.
    let project = main.filter(|main| !files::is_same(main, home));
    let project = project.unwrap_or(directory.into());
    project.canonicalize().unwrap_or(project)
}

/// `None` for a detached head.
pub fn branch(directory: &Path) -> Option<String> {
    let head = read(&git_folder(directory)?.join("HEAD"))?;
    let name = head.trim().strip_prefix("ref: refs/heads/")?;
    // That is all that the file says where the references are kept in a table.
    (name != ".invalid").then(|| name.into())
}

fn git_folder(directory: &Path) -> Option<PathBuf> {
    directory.is_absolute().then_some(())?;
    let mut candidates = directory.ancestors().map(|folder| folder.join(".git"));
    let git = candidates.find(|git| git.exists())?;
    // In a worktree it is a file that names the folder.
    let named =
        read(&git).and_then(|text| Some(git.with_file_name(text.trim().strip_prefix("gitdir: ")?)));
    Some(named.unwrap_or(git))
}

fn read(path: &Path) -> Option<String> {
    files::read_text(path, 4096).ok()
}
