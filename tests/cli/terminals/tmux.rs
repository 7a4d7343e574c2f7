//! tmux: which session gets the windows, and which pane may be reused.

use pfr::terminal::Key;

use super::*;

fn inside(env: &mut TestEnv) {
    env.set("TMUX", "/tmp/my socket,1,0");
}

#[test]
fn outside_tmux_the_session_is_named_pfr_and_must_be_attached() {
    let mut bench = Bench::new("tmux");
    assert_eq!(bench.terminal.attach_command(), None);
    let places = ["a", "b"].map(|title| bench.open(title).unwrap().place);
    assert_eq!(places, ["pfr:1", "pfr:2"]);
    assert_eq!(
        bench.terminal.attach_command().unwrap(),
        "tmux attach -t pfr"
    );
}

#[test]
fn inside_tmux_the_current_session_is_used() {
    let mut bench = Bench::with("tmux", &Options::default(), inside);
    assert_eq!(bench.open("app").unwrap().place, "work:1");
    assert_eq!(bench.terminal.attach_command(), None);
}

#[test]
fn a_variable_left_by_a_dead_server_counts_as_outside() {
    let mut bench = Bench::with("tmux", &Options::default(), inside);
    bench.env.quirks(stopped());
    let places = ["a", "b"].map(|title| bench.open(title).unwrap().place);
    assert_eq!(places, ["pfr:1", "pfr:2"]);
    let attach = bench.terminal.attach_command().unwrap();
    assert_eq!(attach, "tmux -S '/tmp/my socket' attach -t pfr");
}

#[test]
fn no_key_is_sent_into_copy_mode() {
    let mut bench = Bench::new("tmux");
    let handle = bench.open("app").unwrap();
    bench.env.quirks(Quirks {
        copy_mode: true,
        ..Quirks::default()
    });
    assert!(!bench.terminal.send(&handle, &[Key::Enter]));
}

const IDLE: &str = "Ss+ 05:00 -bash";

/// A server with a pane for each project and line of `ps`. pfr runs in the first.
fn with_panes(panes: &[(&str, &str)]) -> Bench {
    let reuse = Options {
        reuse_panes: true,
        ..Options::default()
    };
    let bench = Bench::with("tmux", &reuse, |env| inside(env.set("TMUX_PANE", "%1")));
    for (project, _) in panes {
        let mut tmux = bench.env.program("tmux");
        tmux.args(["new-window", "-t", "$0:", "--", "sleep", "1000"]);
        bench
            .env
            .run(tmux.current_dir(bench.env.project(project)), "")
            .success();
    }
    bench.env.install(&["ps"]);
    show_in_ps(&bench.env, panes.iter().map(|(_, process)| *process));
    bench
}

fn show_in_ps<'a>(env: &TestEnv, processes: impl IntoIterator<Item = &'a str>) {
    let rows = env.tabs().into_iter().zip(processes);
    let text = rows
        .map(|(tab, process)| format!("{} 1 {process}\n", tab.pid))
        .collect();
    env.script(
        "ps",
        Script {
            text,
            ..Script::default()
        },
    );
}

fn open_at(bench: &mut Bench, last_pane: &str) -> String {
    let tab = Tab {
        last_pane: Some(last_pane),
        ..tab("app", &bench.session.cwd, &bench.command)
    };
    bench.terminal.open(&tab).unwrap().id
}

#[test]
fn only_idle_panes_in_the_sessions_folder_are_reused_and_each_once() {
    let mut bench = with_panes(&[
        ("app", IDLE),
        ("other", IDLE),
        ("app", "Ss+ 05:00 vim"),
        ("app", IDLE),
        ("app", IDLE),
    ]);
    let panes = ["work:@1.%1", "work:@3.%3", "work:@2.%2"].map(|last| open_at(&mut bench, last));
    assert_eq!(panes, ["%4", "%5", "%6"]);
    bench.started(3);
    assert_eq!(
        bench.kinds(),
        ["tab", "tab", "tab", "respawn", "respawn", "tab"]
    );
}

#[test]
fn the_recorded_pane_is_preferred() {
    let mut bench = with_panes(&[("app", IDLE); 4]);
    let panes = ["work:@4.%4", "work:3.0", "work:@9.%9"].map(|last| open_at(&mut bench, last));
    assert_eq!(panes, ["%4", "%3", "%2"]);
}

#[test]
fn a_shell_that_never_finishes_starting_is_given_up_on() {
    let mut bench = with_panes(&[("app", IDLE), ("app", "Rs+ 00:00 -zsh")]);
    assert_eq!(open_at(&mut bench, "work:2.0"), "%3");
}

#[test]
fn without_a_process_table_no_pane_is_taken_for_idle() {
    let mut bench = with_panes(&[("app", IDLE); 2]);
    let error = Some("ps: no such option".into());
    bench.env.script(
        "ps",
        Script {
            error,
            ..Script::default()
        },
    );
    assert_eq!(open_at(&mut bench, "work:2.0"), "%3");
}
