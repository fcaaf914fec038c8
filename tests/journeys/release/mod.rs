//! What the release offered and wrote still works. All of it goes through the binary, and
//! `tests/fixtures/release/README.md` says how it was recorded.

mod answer;
mod browser;
mod player;

use std::fs;

use crate::sandbox::Sandbox;
use player::{Player, binaries, fixture};

fn player() -> Player {
    Player::new(Sandbox::on_a_file())
}

/// Each line ends in `--help` or `--version`, so it is parsed and nothing is done.
fn assert_accepted(list: &str) {
    let sandbox = Sandbox::on_a_file();
    let lines = fs::read_to_string(fixture(list)).unwrap();
    let mut refused = Vec::new();
    for line in lines.lines() {
        let (program, arguments) = line.split_once(' ').unwrap();
        let mut command = sandbox.program(binaries().join(program));
        let output = command.args(arguments.split(' ')).output().unwrap();
        if !output.status.success() {
            refused.push(format!("{line}\n{}", String::from_utf8_lossy(&output.stderr)));
        }
    }
    assert!(refused.is_empty(), "{}", refused.join("\n"));
}

#[test]
fn every_command_and_flag_is_accepted() {
    assert_accepted("flags.txt");
}

#[test]
#[ignore = "needs every binary of the workspace to be built"]
fn the_small_binaries_keep_their_flags_and_keys() {
    assert_accepted("flags-of-small-binaries.txt");
    player().play("small-binaries");
}

#[test]
fn memory_commands_keep_their_keys() {
    player().play("memory");
}

#[test]
fn guard_commands_and_mcp_tools_keep_their_keys() {
    player().play("shop").play("guard");
}

#[test]
fn evidence_learning_and_upkeep_commands_keep_their_keys() {
    player().play("shop").play("evidence").play("learning").play("upkeep");
}

#[test]
fn a_server_answers_the_released_client() {
    player().play("shop").play("server");
}

#[test]
fn the_dashboard_keeps_its_pages_and_forms() {
    player().play("shop").play("dashboard");
}

#[test]
fn installed_hooks_and_plugins_work_without_a_reinstall() {
    player().play("open-file").play("hosts");
}

#[test]
fn a_released_store_answers_as_it_did_and_takes_writes() {
    player().play("names").play("open-file").play("records").play("authority").play("writes");
}

#[test]
fn a_released_backup_restores_and_takes_writes() {
    player().play("names").play("open-backup").play("records").play("after-restore");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_released_dump_answers_as_it_did_and_takes_writes() {
    let mut player = Player::new(Sandbox::new());
    player.play("names").play("open-dump").play("records").play("authority").play("writes");
}
