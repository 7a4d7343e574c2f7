//! `--reuse-panes` at scale, in real tmux, with the stand-in playing Claude Code.

use serde_json::json;

use crate::harness::{Machine, Tab, wait_until};

const SESSIONS: usize = 60;

/// Three sessions share each project.
fn project(session: usize) -> String {
    format!("project-{}", session / 3)
}

fn open_idle_panes(machine: &Machine) -> Vec<Tab<'_>> {
    let open = |session| machine.open_tab(&machine.project(&project(session)));
    let panes: Vec<_> = (0..SESSIONS).map(open).collect();
    panes.iter().for_each(|pane| pane.wait_for(r"\$"));
    panes
}

pub fn with_stand_in() -> Machine {
    let machine = Machine::with(&[]);
    machine.install("claude", "build/examples/stand-in");
    machine.set("STAND_IN_FOLDER", machine.home().to_str().unwrap());
    machine
}

/// Has `enter` type the line that starts a session, and returns its id once that is ready.
pub fn start_stand_in(machine: &Machine, project: &str, enter: impl Fn(&str)) -> String {
    let id = uuid::Uuid::new_v4().to_string();
    write_transcript(machine, project, &id);
    enter(&format!("STAND_IN_SESSIONS={id} claude"));
    let is_its = |line: &str| line.contains(&id) && line.contains(r#""ready""#);
    wait_until("it is ready", || {
        machine.read("events.jsonl").lines().any(is_its)
    });
    id
}

fn write_transcript(machine: &Machine, project: &str, id: &str) {
    let dir = machine.project(project);
    let record = |role: &str| {
        json!({
            "type": role,
            "sessionId": id,
            "cwd": dir,
            "entrypoint": "cli",
            "timestamp": chrono::Utc::now(),
            "message": {"role": role, "content": format!("task {id}"), "stop_reason": "end_turn"},
        })
    };
    let folder = dir
        .to_str()
        .unwrap()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let records = format!("{}\n{}\n", record("user"), record("assistant"));
    machine.write(format!(".claude/projects/{folder}/{id}.jsonl"), &records);
}

#[test]
fn sixty_sessions_return_to_sixty_panes() {
    let machine = with_stand_in();
    let ids = [(); SESSIONS].map(|()| uuid::Uuid::new_v4().to_string());
    let panes = open_idle_panes(&machine);
    for (session, (id, pane)) in ids.iter().zip(&panes).enumerate() {
        write_transcript(&machine, &project(session), id);
        pane.enter(&format!("STAND_IN_SESSIONS={id} claude"));
    }
    panes.iter().for_each(|pane| pane.wait_for("Claude Code"));
    machine.kill_terminal();

    // The layout as tmux-resurrect leaves it, behind a pane that is in use.
    let busy = machine.open_tab(&machine.project(&project(0)));
    busy.enter("cat");
    wait_until("the pane is busy", || busy.program() == "cat");
    let before = busy.screen();
    let panes = open_idle_panes(&machine);
    machine
        .pfr(&["-y", "--max", "60", "--reuse-panes"])
        .exits(0);

    for pane in &panes {
        pane.wait_for("Claude Code");
    }
    assert_eq!(machine.processes("^claude ").len(), SESSIONS);
    for (session, id) in ids.iter().enumerate() {
        let pid = machine
            .run(&["pgrep", "--full", &format!("^claude .*{id}")])
            .exits(0)
            .stdout;
        let dir = machine
            .run(&["readlink", &format!("/proc/{}/cwd", pid.trim())])
            .exits(0)
            .stdout;
        assert_eq!(
            dir.trim(),
            machine.project(&project(session)).to_str().unwrap()
        );
    }
    assert_eq!(busy.screen(), before);
}
