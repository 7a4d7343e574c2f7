//! tmux: which session gets the windows in a flat list.

use pfr::terminal::Key;

use super::*;

fn inside(env: &mut TestEnv) {
    env.set("TMUX", "/tmp/my socket,1,0");
}

#[test]
fn outside_tmux_the_session_is_named_pfr_and_must_be_attached() {
    let mut bench = Bench::new("tmux");
    let tabs = ["a", "b"].map(|title| bench.open(title).unwrap());
    assert_eq!([&tabs[0].place, &tabs[1].place], ["pfr:1", "pfr:2"]);
    assert_eq!(
        bench.terminal.lead_to(&tabs[0]).unwrap(),
        "tmux attach -t pfr"
    );
}

#[test]
fn inside_tmux_the_current_session_is_used() {
    let mut bench = Bench::with("tmux", &Options::default(), inside);
    let tab = bench.open("app").unwrap();
    assert_eq!(tab.place, "work:1");
    assert_eq!(bench.terminal.lead_to(&tab), None);
}

#[test]
fn a_variable_left_by_a_dead_server_counts_as_outside() {
    let mut bench = Bench::with("tmux", &Options::default(), inside);
    bench.env.quirks(stopped());
    let tabs = ["a", "b"].map(|title| bench.open(title).unwrap());
    assert_eq!([&tabs[0].place, &tabs[1].place], ["pfr:1", "pfr:2"]);
    let attach = bench.terminal.lead_to(&tabs[0]).unwrap();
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
