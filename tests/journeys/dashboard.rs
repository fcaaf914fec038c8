//! Who the dashboard lets in, over plain HTTP. `cargo xtask browser` drives its pages.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use regex::Regex;
use serde_json::{Value, json};

use crate::client::Client;
use crate::evidence::{Shop, WITH_TICKET};
use crate::sandbox::{Sandbox, refused, repository_file, text_of};
use crate::web::{self, found};

const PAGES: [&str; 9] = [
    "/",
    "/lessons",
    "/sessions",
    "/rules/drafts",
    "/runs",
    "/approvals",
    "/rules",
    "/settings",
    "/export",
];

struct Ui {
    process: Child,
    host: String,
    link: String,
    cookie: String,
}

impl Ui {
    fn start(sandbox: &Sandbox) -> Self {
        let mut process =
            sandbox.command(&["--json", "ui", "--no-open"]).stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let url = text_of(&serde_json::from_str::<Value>(&line).unwrap()["url"]);
        let (host, link) = url.strip_prefix("http://").unwrap().split_once('/').unwrap();
        Self { process, host: host.into(), link: format!("/{link}"), cookie: String::new() }
    }

    fn signed_in(sandbox: &Sandbox) -> Self {
        let mut ui = Self::start(sandbox);
        ui.cookie = found(&ui.get(&ui.link).1, "set-cookie: ([^;]+); HttpOnly; SameSite=Strict");
        ui
    }

    /// The status, and the whole answer.
    fn send(&self, request: &str, headers: &str, body: &str) -> (u16, String) {
        web::send(&self.host, request, &format!("{headers}Cookie: {}\r\n", self.cookie), body)
    }

    fn get(&self, path: &str) -> (u16, String) {
        self.send(&format!("GET {path}"), "", "")
    }

    fn post(&self, path: &str, headers: &str, form: &str) -> u16 {
        let csrf = found(&self.get("/lessons").1, r#"name="csrf" value="(\w+)""#);
        self.send(&format!("POST {path}"), headers, &format!("csrf={csrf}&{form}")).0
    }
}

impl Drop for Ui {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[test]
fn only_the_link_signs_in_and_only_once() {
    let sandbox = Sandbox::new();
    let token = text_of(&sandbox.json(&["agent", "add", "coder"])["token"]);
    assert_eq!(refused(&sandbox.as_agent(&token, &["ui", "--no-open"]))["code"], "owner_only");
    let mut ui = Ui::signed_in(&sandbox);
    let (status, page) = ui.get("/");
    assert!(status == 200 && page.contains("content-security-policy: default-src 'none';"));

    ui.cookie = format!("{}={token}", ui.cookie.split_once('=').unwrap().0);
    for path in PAGES.into_iter().chain([
        &*ui.link,
        &format!("/enter?code={token}"),
        "/enter",
        "/approvals/live",
    ]) {
        let (status, page) =
            ui.send(&format!("GET {path}"), &format!("Authorization: Bearer {token}\r\n"), "");
        assert!(status == 401 && !page.contains("set-cookie") && !page.contains("coder"), "{path}");
    }
}

#[test]
fn a_locked_owner_signs_in_with_the_passphrase_and_has_five_tries() {
    let sandbox = Sandbox::new();
    assert!(
        sandbox
            .command(&["owner", "lock"])
            .env("HEEDED_PASSPHRASE", "open sesame")
            .output()
            .unwrap()
            .status
            .success()
    );
    for wrong_tries in [4, 5] {
        let mut ui = Ui::start(&sandbox);
        let code = found(&ui.get(&ui.link).1, r#"name="code" value="(\w+)""#);
        let enter = |passphrase| {
            ui.send("POST /enter", "", &format!("code={code}&passphrase={passphrase}"))
        };
        assert!((0..wrong_tries).all(|_| enter("guess").0 == 401));
        let (status, answer) = enter("open+sesame");
        assert_eq!(status, if wrong_tries == 4 { 303 } else { 401 });
        if status == 303 {
            ui.cookie = found(&answer, "set-cookie: ([^;]+)");
            assert_eq!(ui.post("/lessons/add", "", "text=Tag+first"), 303);
        }
    }
}

#[test]
fn a_change_needs_the_token_the_host_and_the_origin() {
    let sandbox = Sandbox::new();
    let ui = Ui::signed_in(&sandbox);
    assert!(
        PAGES.iter().all(|it| ui.get(it).0 == 200) && !sandbox.home().exists(),
        "looking makes no store"
    );
    assert_eq!(ui.send("POST /lessons/add", "", "text=No+token").0, 403);
    assert_eq!(ui.get("/lessons/add?text=By+a+link").0, 404);
    for foreign in [
        "Origin: http://evil.test\r\n",
        "Origin: null\r\n",
        "Origin: http://127.0.0.1:1\r\n",
        "Host: evil.test\r\n",
    ] {
        assert_eq!(
            [ui.post("/lessons/add", foreign, "text=Foreign"), ui.send("GET /", foreign, "").0],
            [403; 2],
            "{foreign}"
        );
    }
    assert_eq!(
        ui.post("/lessons/add", &format!("Origin: http://{}\r\n", ui.host), "text=Ours"),
        303
    );
    assert_eq!(sandbox.texts(&["lessons"]), ["Ours"]);
}

#[test]
fn text_stays_text_and_another_project_is_not_found() {
    let (sandbox, markup) = (Sandbox::new(), "<script>alert(1)</script>");
    sandbox.write(
        "l.jsonl",
        json!({"id": format!("../\"{markup}"), "text": format!("{markup}\u{202e}")}).to_string(),
    );
    sandbox.write("r.jsonl", json!({"run": markup, "agent": markup, "required": [{"tool": markup, "arguments": {markup: 1}}], "calls": [{"tool": markup, "arguments": {markup: markup}, "ok": true}]}).to_string());
    sandbox.json(&["import", "l.jsonl"]);
    sandbox.json(&["runs", "import", "r.jsonl"]);
    let foreign =
        text_of(&sandbox.json(&["--project", "other", "remember", "The canary sings."])["id"]);
    let ui = Ui::signed_in(&sandbox);
    let details = ["lessons", "runs"]
        .map(|it| found(&ui.get(&format!("/{it}")).1, &format!(r#"href="(/{it}/show[^"]+)""#)));
    for path in
        ["/", "/lessons", "/lessons?q=%22%3E%3Cscript%3Ealert", "/runs", &details[0], &details[1]]
    {
        let (status, page) = ui.get(path);
        assert!(
            status == 200
                && page.contains("&lt;script&gt;alert")
                && !page.contains("<script>")
                // A field for editing must hold the exact text, and confines its direction.
&& !page.replace("\u{202e}</textarea>", "").contains('\u{202e}'),
            "{path}"
        );
    }
    assert!(!ui.get("/lessons?q=sings&show=all").1.contains("canary"));
    assert_eq!(
        [
            ui.get(&format!("/lessons/show?id={foreign}")).0,
            ui.post("/lessons/forget", "", &format!("id={foreign}"))
        ],
        [404; 2]
    );
}

#[test]
fn lists_are_paged_and_count_as_the_command_line_does() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "l.jsonl",
        String::from_iter(
            (0..60).map(|it| format!("{}\n", json!({"id": it, "text": format!("Mind w{it}x.")}))),
        ),
    );
    sandbox.json(&["import", "l.jsonl"]);
    let ui = Ui::signed_in(&sandbox);
    let rows =
        |query: &str| ui.get(&format!("/lessons?{query}")).1.matches("/lessons/show?").count();
    assert_eq!(["", "page=2", "page=4000000000", "show=often_refuted"].map(rows), [50, 10, 0, 0]);
    let decision = text_of(&sandbox.json(&["recall", "w7x"])["decision"]);
    sandbox.json(&["assess", &decision, "refuted", "--lesson", "7", "--reason", "It is wrong."]);
    sandbox.json(&["forget", "8"]);
    assert_eq!(["show=never_delivered&page=2", "show=often_refuted"].map(rows), [8, 1]);
    let row = ui.get("/lessons?show=often_refuted").1;
    assert_eq!(
        Vec::from_iter(
            Regex::new(r">(\d)</td>").unwrap().captures_iter(&row).map(|it| it[1].to_owned())
        ),
        ["1", "0", "0", "1"]
    );
}

#[test]
fn an_approval_is_bound_to_the_digest_that_was_shown() {
    let shop = Shop::new();
    shop.sandbox.write("ask.toml", "[[rule]]\nid = 'ask'\ntool = 'shop__deploy'\napproval = true");
    shop.sandbox.json(&["rule", "enforce", "ask.toml"]);
    let (ui, mut agent) =
        (Ui::signed_in(&shop.sandbox), Client::opened(&shop.sandbox, &shop.token));
    agent.outcome("shop__deploy", WITH_TICKET);
    let page = ui.get("/approvals/live").1;
    let [id, digest] =
        ["id", "digest"].map(|it| found(&page, &format!(r#"name="{it}" value="([^"]+)""#)));
    for (digest, status, outcome) in [("0".repeat(64), 400, "needs_approval"), (digest, 303, "ran")]
    {
        assert_eq!(
            ui.post("/approvals/decide", "", &format!("id={id}&digest={digest}&approve=true")),
            status
        );
        assert_eq!(agent.outcome("shop__deploy", WITH_TICKET), outcome);
    }
}

#[test]
fn a_call_that_can_no_longer_run_says_so_and_can_only_be_rejected() {
    let shop = crate::guard::Shop::new();
    shop.client().outcome("shop__print_label", "{}");
    let ui = Ui::signed_in(&shop.sandbox);
    let before = ui.get("/approvals").1;
    let [id, digest] =
        ["id", "digest"].map(|name| found(&before, &format!(r#"name="{name}" value="([^"]+)""#)));
    assert!(before.contains("Approve once") && !before.contains("cannot run"));

    shop.sandbox.json(&["agent", "revoke", "coder"]);
    let after = ui.get("/approvals").1;
    assert!(after.contains("This call cannot run: its agent has been revoked."));
    assert!(!after.contains("Approve once"));
    let decide = |approve: bool| {
        ui.post("/approvals/decide", "", &format!("id={id}&digest={digest}&approve={approve}"))
    };
    assert_eq!([decide(true), decide(false)], [400, 303]);
}

#[test]
fn a_rollback_is_bound_to_the_generation_that_was_shown() {
    let shop = Shop::new();
    let enforce = |id: &str| {
        shop.sandbox.write(
            "r.toml",
            format!("[[rule]]\nid = '{id}'\ntool = 'shop__deploy'\napproval = true"),
        );
        shop.sandbox.json(&["rule", "enforce", "r.toml"])["generation"].clone()
    };
    let (seen, ui) = (enforce("a"), Ui::signed_in(&shop.sandbox));
    let latest = enforce("b");
    let roll_back =
        |seen| ui.post("/rules/roll-back", "", &format!("kind=rule&generation=0&seen={seen}"));
    assert_eq!([roll_back(seen), roll_back(latest)], [400, 303]);
}

#[test]
fn a_decision_about_a_rule_is_bound_to_the_body_beside_its_button() {
    let shop = Shop::after_a_miss();
    shop.propose_weak("staging");
    shop.enforce_strict("first");
    let ui = Ui::signed_in(&shop.sandbox);
    let form = |verb: &str| {
        let page = ui.get("/rules/show?id=no-drop").1;
        let fields = found(&page, &format!(r#"(?s)action="/rules/{verb}"(.*?)</form>"#));
        format!("kind=rule&id=no-drop&digest={}", found(&fields, r#"name="digest" value="(\w+)""#))
    };
    let (suspend, revoke) = (form("suspend"), form("revoke"));
    assert_eq!(ui.post("/rules/suspend", "", &suspend), 303);
    let mandate = form("mandate");
    assert_eq!(ui.post("/rules/mandate", "", &mandate), 303);
    assert_eq!(shop.deploys(), ["denied", "denied"]);

    shop.enforce_strict("second");
    for (verb, stale) in [("suspend", suspend), ("mandate", mandate), ("revoke", revoke)] {
        assert_eq!(ui.post(&format!("/rules/{verb}"), "", &stale), 400, "{verb}");
    }
    shop.sandbox.json(&["rule", "rollback"]);
    assert_eq!(found(&ui.get("/rules").1, r#"name="generation"[^>]* value="(\d+)""#), "2");
}

#[test]
fn the_overview_counts_a_changed_configuration_and_no_void_proposal() {
    let shop = Shop::after_a_miss();
    shop.propose_weak("staging");
    let ui = Ui::signed_in(&shop.sandbox);
    assert!(ui.get("/").1.contains("Rules to review"));
    shop.sandbox.json(&["forget", "ticket"]);
    assert!(ui.get("/").1.contains("Nothing waits for you."));

    let built_in =
        std::fs::read_to_string(repository_file("crates/heeded/src/config/default.toml")).unwrap();
    shop.sandbox.write("config.toml", built_in);
    shop.sandbox.json(&["config", "apply", "config.toml"]);
    shop.sandbox.write("config.toml", "changed");
    assert!(ui.get("/").1.contains("so every recall fails"));
}

#[test]
fn a_lesson_is_corrected_in_case_alone_and_the_old_one_cannot_be_pinned() {
    let sandbox = Sandbox::new();
    let old = sandbox.remember("Set deploy_env");
    let ui = Ui::signed_in(&sandbox);
    let offers_pin = || ui.get(&format!("/lessons/show?id={old}")).1.contains("/lessons/pin");
    assert!(offers_pin());
    assert_eq!(ui.post("/lessons/supersede", "", &format!("id={old}&text=Set+DEPLOY_ENV")), 303);
    assert_eq!(sandbox.texts(&["lessons"]), ["Set DEPLOY_ENV"]);
    assert!(!offers_pin());
    assert_eq!(ui.post("/lessons/pin", "", &format!("id={old}")), 400);
}
