//! oh-my-pi.

use super::steps::*;
use crate::harness::*;

const OMP: Agent = Agent {
    name: "omp",
    program: "agents/omp/node_modules/.bin/omp",
    configure,
    answer: chat_completions,
    ready: "π > .*128K",
    transcripts: ".omp/agent/sessions",
    quit: "/exit",
};

fn configure(machine: &Machine, url: &str) {
    machine.install("bun", "agents/omp/node_modules/.bin/bun");
    machine.set("OMP_SKIP_SETUP", "1");
    machine.write(".omp/agent/models.yml", &super::pi::models(url).to_string());
    machine.write(
        ".omp/agent/config.yml",
        "modelRoles: {default: mock/mock-a}",
    );
}

#[test]
#[ignore = "less used: tests/real/run.sh more_agents --include-ignored"]
fn it_comes_back_with_its_model_in_a_mode_that_asks() {
    let m = Machine::with(&[&OMP]);
    let session = m.start(&OMP, "app", "--model mock/mock-b", "an open job");
    m.start(&OMP, "app", "", "a finished job").quit();

    m.power_cut();
    assert_carries_on(&m, &session, "running");
    assert_eq!(m.processes("omp .*--approval-mode always-ask").len(), 1);

    m.restart();
    assert_carries_on(&m, &session, "running");

    let idle = m.start(
        &OMP,
        "app",
        "--approval-mode write --tools read",
        "an idle job",
    );
    watch(&m, &idle);
    m.power_cut();
    let found = m.assert_offers(&[&session, &idle]).to_string();
    assert!(
        found.contains("--approval-mode write --tools read"),
        "{found}"
    );
}
