//! The guard, in front of a server that records its real effects.

mod hostile;
mod identities;
mod library;
mod obstacles;
pub(crate) mod protocol;
pub(crate) mod real_servers;
mod separation;

use std::fs;
use std::time::Duration;

use crate::client::{Client, outcome_of};
use crate::sandbox::{PYTHON, Sandbox, repository_file, text_of};

const APPROVALS: &str = r#"
    [[rule]]
    id = "close-needs-approval"
    tool = "shop__close_order"
    approval = true
    [[rule]]
    id = "labels-need-approval"
    tool = "shop__print_label"
    approval = true
"#;

/// A project with the mock server, the manual's rules, two more, and one agent.
pub(crate) struct Shop {
    pub(crate) sandbox: Sandbox,
    pub(crate) token: String,
}

impl Shop {
    pub(crate) fn new() -> Self {
        let sandbox = Sandbox::new();
        let shop =
            Self { token: text_of(&sandbox.json(&["agent", "add", "coder"])["token"]), sandbox };
        shop.add_server(&[]);
        shop.sandbox.write(
            "rules.toml",
            fs::read_to_string(repository_file("docs/examples/rules.toml")).unwrap() + APPROVALS,
        );
        shop.sandbox.json(&["rule", "enforce", "rules.toml"]);
        shop
    }

    pub(crate) fn add_server(&self, options: &[&str]) {
        let mock = repository_file("tests/journeys/guard/mock_server.py");
        self.sandbox.json(
            &[&["server", "add", "shop"], options, &["--", &PYTHON, mock.to_str().unwrap()]]
                .concat(),
        );
    }

    pub(crate) fn client(&self) -> Client {
        Client::opened(&self.sandbox, &self.token)
    }

    /// Each call that reached the server, as it arrived.
    pub(crate) fn effects(&self) -> Vec<String> {
        fs::read_to_string(self.sandbox.path("effects"))
            .unwrap_or_default()
            .lines()
            .map(String::from)
            .collect()
    }

    pub(crate) fn await_effects(&self, count: usize) {
        eventually(|| self.effects().len() == count);
    }

    /// Asks for a call that needs approval, and gives the approval's id.
    fn request(&self, tool: &str, arguments: &str) -> String {
        text_of(
            &self.client().call(tool, arguments, None)["result"]["structuredContent"]["approval"],
        )
    }
}

pub(crate) fn eventually(holds: impl Fn() -> bool) {
    let came = (0..6000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        holds()
    });
    assert!(came, "it never came to pass");
}
