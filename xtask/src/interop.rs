//! The official MCP clients, over stdio and HTTP, to the reference filesystem and git servers; the official
//! SDKs' servers as remote upstreams; the conformance suite; and the Hermes plugins in the released Hermes. They are installed under the
//! target folder. Needs npm, and python3 with venv.

use std::fs;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::served::Served;
use crate::{cargo, files, programs};

const NPM_PACKAGES: &str = "@modelcontextprotocol/client@2.6.0 @modelcontextprotocol/sdk@1.32.3 \
    @modelcontextprotocol/server-filesystem@2026.8.31 @modelcontextprotocol/conformance@0.1.16 \
    conformance-next@npm:@modelcontextprotocol/conformance@0.2.0-alpha.12";

const RULES: &str = r#"
    [[rule]]
    id = "writes-stay-in-notes"
    tool = "files__write_file"
    require = [{ at = "/path", under = 'FOLDER/notes' }]
    approval = true
    [[rule]]
    id = "topic-branches"
    tool = "git__git_create_branch"
    require = [{ at = "/branch_name", starts_with = "topic/" }]
    approval = true
"#;

pub(crate) fn run(with_hosts: bool) -> Result<()> {
    let workspace = cargo::workspace()?;
    let (scripts, target) =
        (workspace.workspace_root.join("tests/interop"), workspace.target_directory);
    let (tools, binary) = (
        target.join("interop").into_std_path_buf(),
        cargo::Build::QUICK.binaries()?.join("heeded"),
    );
    install(&tools)?;
    // Node looks for packages beside the script.
    files::copy(scripts.as_ref(), &tools)?;

    let scratch = tempfile::tempdir()?;
    let folder = &scratch.path().canonicalize()?.join("project");
    fs::create_dir_all(folder.join("notes"))?;
    fs::write(folder.join("rules.toml"), RULES.replace("FOLDER", &folder.to_string_lossy()))?;
    let command = |program: &Path, words: &str| {
        let mut command = Command::new(program);
        command
            .args(words.split_whitespace())
            .current_dir(folder)
            .env("HEEDED_HOME", scratch.path().join("home"));
        command.env_remove("HEEDED_TOKEN").env_remove("HEEDED_KEY");
        command
    };
    let owner = |words| command(binary.as_ref(), words);
    for step in [
        &mut command("git".as_ref(), "init -q"),
        &mut command(
            "git".as_ref(),
            "-c user.name=test -c user.email=test@example.com commit -q --allow-empty -m start",
        ),
        owner("server add files --")
            .arg(tools.join("node_modules/.bin/mcp-server-filesystem"))
            .arg(folder),
        owner("server add git --").arg(tools.join("git/bin/mcp-server-git")),
        owner("server add fixture -- node").arg(tools.join("conformance_fixture.mjs")),
        &mut owner("server read-only files__read_text_file git__git_status"),
        &mut owner("rule enforce rules.toml"),
        owner("remember").arg("Create a branch for each topic"),
    ] {
        cargo::run(step.stdout(Stdio::null()))?;
    }
    let added = owner("agent add coder").output()?;
    ensure!(added.status.success(), "the agent was not added");

    let token = str::from_utf8(&added.stdout)?.trim();
    let relay_port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
    let server = Served::start(
        &mut owner(""),
        0,
        &["--public-url", &format!("http://127.0.0.1:{relay_port}")],
    )?;
    let script = |program: &Path, name: &str| {
        let mut script = command(program, "");
        script.arg(tools.join(name)).env("HEEDED_TOKEN", token);
        script
    };
    for mut client in [
        script("node".as_ref(), "typescript_client.mjs"),
        script(&tools.join("client/bin/python"), "python_client.py"),
    ] {
        cargo::run(client.arg(&binary).arg(folder).arg(server.mcp_url()))?;
    }
    cargo::run(
        script("node".as_ref(), "conformance.mjs").args([server.mcp_url(), relay_port.to_string()]),
    )?;
    cargo::run(script(&tools.join("client/bin/python"), "remote_upstreams.py").arg(&binary))?;
    let mut hermes = Command::new(tools.join("hermes/bin/python"));
    cargo::run(hermes.arg(scripts.join("hermes_matrix.py")).arg(&binary))?;
    if with_hosts { crate::hosts::run(true) } else { Ok(()) }
}

fn install(tools: &Path) -> Result<()> {
    programs::npm_install(tools, NPM_PACKAGES)?;
    // Apart, since the server pins another version of the client's library.
    for (name, package) in [
        ("client", "mcp==2.4.1"),
        ("git", "mcp-server-git==2026.10.19"),
        ("hermes", "hermes-agent==0.19.0"),
    ] {
        crate::python::install(&tools.join(name), &[package])?;
    }
    Ok(())
}
