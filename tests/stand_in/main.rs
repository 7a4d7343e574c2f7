//! Plays the program whose name it is linked under: an agent, a terminal or a small tool.

mod claude;
mod codex;
mod protocol;
mod role;
mod screen;
mod terminals;

use role::Role;

fn main() {
    let role = Role::from_process();
    role.log("start");
    match role.program.as_str() {
        "claude" => claude::play(&role),
        "codex" => codex::play(&role),
        "fzf" => pick_lines(&role),
        _ if terminals::play(&role) => {}
        _ => {
            // pfr waits far longer for an agent whose screen is still blank.
            if std::io::IsTerminal::is_terminal(&std::io::stdout()) {
                println!("{}", role.program);
            }
            print!("{}", role.start_up("").text)
        }
    }
}

fn pick_lines(role: &Role) {
    let wanted = role.start_up("").text;
    let input = std::io::read_to_string(std::io::stdin()).unwrap();
    role.log(&format!("input {input}"));
    if wanted.is_empty() {
        std::process::exit(130);
    }
    // As pfr has bound Enter: the ticked rows go into a file, and the others are printed.
    let is_ticked = |line: &&str| wanted.split(' ').any(|word| line.contains(word));
    let (ticked, others): (Vec<_>, Vec<_>) = input.lines().partition(is_ticked);
    std::fs::write("cursor", format!("0 {}", ticked.len())).unwrap();
    std::fs::write("ticked", ticked.join("\n")).unwrap();
    println!("{}", others.join("\n"));
}
