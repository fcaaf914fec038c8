//! Plays a script, and compares each answer with the release's. The fixtures' README has the verbs.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use regex::{Captures, Regex};
use serde_json::Value;

use super::answer::{Answer, Binding};
use super::browser::{Browser, Response};
use crate::sandbox::{BINARY, Sandbox, repository_file};
use crate::web;

pub(super) fn fixture(name: &str) -> PathBuf {
    repository_file("tests/fixtures/release").join(name)
}

/// The folder of the released binaries, when they are to answer in place of this build.
fn released_binaries() -> Option<PathBuf> {
    env::var_os("HEEDED_TEST_RELEASE").map(PathBuf::from)
}

pub(super) fn binaries() -> PathBuf {
    released_binaries().unwrap_or_else(|| Path::new(BINARY).parent().unwrap().to_owned())
}

pub(super) struct Player {
    variables: BTreeMap<String, String>,
    browser: Browser,
    servers: Vec<Child>,
    /// All that the last step printed or was sent.
    seen: String,
    last_document: Value,
    sandbox: Sandbox,
}

impl Player {
    pub(super) fn new(sandbox: Sandbox) -> Self {
        let folders = [("FIXTURES", fixture("")), ("BINARIES", binaries())];
        let variables = folders.map(|(name, path)| (name.to_owned(), path.display().to_string()));
        Self {
            variables: variables.into(),
            browser: Browser::default(),
            servers: Vec::new(),
            seen: String::new(),
            last_document: Value::Null,
            sandbox,
        }
    }

    /// Only the release ever writes answers, and only for a script that has none.
    pub(super) fn play(&mut self, name: &str) -> &mut Self {
        let script = fs::read_to_string(fixture(&format!("scripts/{name}.txt"))).unwrap();
        let steps = script.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        let file = fixture(&format!("answers/{name}.jsonl"));
        if released_binaries().is_some() && !file.exists() {
            let answers = steps.filter_map(|step| self.take(step));
            let lines = answers.map(|(answer, binding)| {
                serde_json::to_string(&answer.for_the_record(binding)).unwrap() + "\n"
            });
            fs::write(file, String::from_iter(lines)).unwrap();
            return self;
        }
        let lines = fs::read_to_string(file).unwrap();
        let mut recorded = lines.lines().map(|line| serde_json::from_str::<Answer>(line).unwrap());
        let mut losses = Vec::new();
        for (answer, binding) in steps.filter_map(|step| self.take(step)) {
            let released = recorded.next().filter(|released| released.step == answer.step);
            let released = released.unwrap_or_else(|| panic!("not recorded: {}", answer.step));
            if let Err(loss) = released.check(&answer, binding) {
                losses.push(format!("{}\n    {loss}", answer.step));
            }
        }
        assert!(losses.is_empty(), "{name} differs from the release:\n{}", losses.join("\n"));
        assert!(recorded.next().is_none(), "{name} has lost steps");
        self
    }

    fn take(&mut self, step: &str) -> Option<(Answer, Binding)> {
        let (verb, rest) = step.split_once(' ').unwrap();
        let rest = rest.trim_start();
        let answer = match verb {
            "run" | "read" | "prepare" => self.run(step, rest, true),
            "refuse" => self.run(step, rest, false),
            "start" => self.start(step, rest),
            "send" | "submit" => self.request(step, verb, rest),
            _ => {
                self.note(verb, rest);
                return None;
            }
        };
        self.last_document = answer.output.last().cloned().unwrap_or_default();
        let binding = if verb == "read" { Binding::Values } else { Binding::Shape };
        (verb != "prepare").then_some((answer, binding))
    }

    /// The steps that ask the binary nothing.
    fn note(&mut self, verb: &str, rest: &str) {
        match verb {
            "keep" => {
                let (name, place) = rest.split_once(' ').unwrap();
                let value = match self.last_document.pointer(place) {
                    Some(Value::String(text)) => text.clone(),
                    Some(other) => other.to_string(),
                    None => web::found(&self.seen, place),
                };
                self.variables.insert(name.to_owned(), value);
            }
            "expect" => {
                let text = self.expanded(rest);
                assert!(self.seen.contains(&text), "{text} is not in {}", self.seen);
            }
            "headers" => {
                let lines = self.expanded(rest);
                self.browser.headers =
                    lines.split(" | ").map(|line| format!("{line}\r\n")).collect();
            }
            _ => panic!("there is no verb {verb}"),
        }
    }

    fn run(&mut self, step: &str, line: &str, succeeds: bool) -> Answer {
        let output = self.shell(line).output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        self.seen = format!("{printed}{}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(output.status.success(), succeeds, "{step}\n{}", self.seen);
        Answer::new(step, output.status.code().unwrap(), &printed)
    }

    fn start(&mut self, step: &str, line: &str) -> Answer {
        let mut command = self.shell(&format!("exec {line}"));
        self.servers.push(command.stdout(Stdio::piped()).spawn().unwrap());
        let printed = self.servers.last_mut().unwrap().stdout.as_mut().unwrap();
        self.seen = BufReader::new(printed).lines().next().unwrap().unwrap();
        self.variables.insert("address".into(), web::found(&self.seen, r"(127\.0\.0\.1:\d+)"));
        Answer::new(step, 0, &self.seen)
    }

    fn request(&mut self, step: &str, verb: &str, rest: &str) -> Answer {
        let rest = self.expanded(rest);
        let host = &self.variables["address"];
        let (first, rest) = rest.split_once(' ').unwrap_or((&rest, ""));
        let Response { status, head, body } = if verb == "submit" {
            self.browser.submit(host, first, rest)
        } else {
            let (path, body) = rest.split_once(' ').unwrap_or((rest, ""));
            self.browser.send(host, &format!("{first} {path}"), body)
        };
        self.seen = format!("{head}\n{body}");
        Answer::new(step, status.into(), &body)
    }

    fn shell(&self, line: &str) -> Command {
        let mut shell = self.sandbox.program("sh");
        shell.arg("-ec").arg(format!(". \"$FIXTURES/prelude.sh\"; {line}"));
        shell.envs(&self.variables).stdin(Stdio::null());
        shell
    }

    fn expanded(&self, text: &str) -> String {
        let value = |found: &Captures| self.variables[&found[1]].clone();
        Regex::new(r"\$([a-z_]+)").unwrap().replace_all(text, value).into_owned()
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        for server in &mut self.servers {
            let _ = server.kill().and_then(|()| server.wait());
        }
    }
}
