//! Outside providers, against commands and loopback servers that follow their documented replies.
#![cfg(test)]

mod support;

use std::sync::{Arc, Mutex};
use std::thread;

use heeded_adapter::{Config, Decider, Decision, Outside};
use heeded_receipts::decision::Status;
use serde_json::{Value, json};
use support::{Flaky, request};

type Reply = (u16, String);

/// A server on loopback, and the requests that it has had.
struct Server {
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

/// With no reply, the request is left unanswered.
fn serve(reply: impl Fn(&str) -> Option<Reply> + Send + 'static) -> Server {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let (url, requests) =
        (format!("http://{}", server.server_addr()), Arc::<Mutex<Vec<_>>>::default());
    let log = requests.clone();
    thread::spawn(move || {
        let mut unanswered = Vec::new();
        for mut request in server.incoming_requests() {
            let body = std::io::read_to_string(request.as_reader()).unwrap();
            let key = request
                .headers()
                .iter()
                .filter(|it| {
                    ["X-API-Key", "Authorization", "X-OpenViking-Account", "X-OpenViking-User"]
                        .into_iter()
                        .any(|name| it.field.equiv(name))
                })
                .map(|it| it.value.to_string())
                .reduce(|all, next| format!("{all}, {next}"));
            log.lock().unwrap().push(format!(
                "{} {} {key:?} {body}",
                request.method(),
                request.url()
            ));
            let Some((status, body)) = reply(request.url()) else {
                unanswered.push(request);
                continue;
            };
            let elsewhere = "Location: /elsewhere".parse::<tiny_http::Header>().unwrap();
            let _ = request.respond(
                tiny_http::Response::from_string(body)
                    .with_status_code(status)
                    .with_header(elsewhere),
            );
        }
    });
    Server { url, requests }
}

fn ok(body: Value) -> Option<Reply> {
    Some((200, body.to_string()))
}

fn recall(provider: &str, corpus: &str) -> Decision {
    let text = format!(
        "surface.'a.b'.corpora = ['notes']\n[provider.p]\n{provider}\n[corpus.notes]\nprovider = 'p'\n{corpus}"
    );
    let config = Config::parse(&text).unwrap();
    let mut decider = Decider::new(&config, Flaky::healthy(), Outside::new(&config));
    decider.hook(&request(&config).build().unwrap(), true, "acl", None).unwrap()
}

/// Cargo sets this variable for every test, so it can stand in for a key.
fn recall_from(kind: &str, server: &Server, more: &str) -> Decision {
    let provider = format!(
        "kind = '{kind}'\nurl = '{}/'\napi_key_env = 'CARGO_PKG_NAME'\nmax_reply_bytes = 4096",
        server.url
    );
    let location = if kind == "mem0" { "agent_id:coder" } else { "viking://resources/notes" };
    recall(&provider, &format!("location = '{location}'\n{more}"))
}

fn lessons(decision: &Decision) -> Vec<(&str, &str)> {
    decision.lessons().iter().map(|it| (&*it.reference, &*it.text)).collect()
}

fn assert_unavailable(decision: &Decision, cause: &str) {
    let said = decision.why().provider.unwrap_or_default();
    assert!(said.contains(cause) && !said.contains("canary"), "{said}");
    assert_eq!(
        (decision.packet().status, decision.lessons().len()),
        (Status::ProviderUnavailable, 0)
    );
}

#[test]
fn openviking_files_count_once_they_are_read_back() {
    let server = serve(|url| {
        let hit = |name, level, score| json!({"uri": format!("viking://resources/{name}"), "level": level, "score": score, "abstract": "…"});
        let content = |text: &str| ok(json!({"status": "ok", "result": text}));
        match url.rsplit("%2F").next()? {
            "/api/v1/search/find" => {
                ok(json!({"status": "ok", "result": {"skills": [], "total": 7,
                "memories": [hit("notes/a b&c", 2, 0.4)],
                "resources": [
                    hit("notes/.abstract.md", 0, 0.9), hit("notes/gone", 2, 0.8), hit("notes-other/x", 2, 0.7),
                    hit("notes/../secret", 2, 0.7), hit("notes/best", 2, 0.6), hit("notes/foreign", 2, 0.5),
                ]}}))
            }
            "best" => content("Get a ticket.\n"),
            "a%20b%26c" => content("Drain the queue."),
            "foreign" => content(
                r#"{"schema_version":"reward_memory_active_record_v0","corpus_id":"other"}"#,
            ),
            _ => Some((404, r#"{"status":"error","error":{"code":"NOT_FOUND"}}"#.into())),
        }
    });
    let decision = recall_from("openviking", &server, "");
    let expected = [
        ("viking://resources/notes/best", "Get a ticket."),
        ("viking://resources/notes/a b&c", "Drain the queue."),
    ];
    assert_eq!((lessons(&decision), decision.packet().filtered_count), (expected.into(), 2));
    let requests = server.requests.lock().unwrap();
    assert_eq!(requests.len(), 5);
    assert_eq!(
        requests[0],
        r#"POST /api/v1/search/find Some("heeded-adapter") {"limit":15,"query":"what about \"tickets\"?","target_uri":"viking://resources/notes"}"#
    );
}

#[test]
fn mem0_memories_count_once_they_are_read_back() {
    let server = serve(|url| match url.rsplit('/').next()? {
        "search" => ok(
            json!({"results": (["m1", "gone", "theirs", "old", ".."].map(|id| json!({"id": id, "memory": "stale"})))}),
        ),
        "m1" => ok(
            json!({"id": "m1", "memory": "Get a ticket.", "agent_id": "coder", "expiration_date": "9999-12-31"}),
        ),
        "theirs" => ok(json!({"id": "theirs", "memory": "Not ours.", "user_id": "coder"})),
        "old" => ok(
            json!({"id": "old", "memory": "Expired.", "agent_id": "coder", "expiration_date": "2001-01-01"}),
        ),
        _ => ok(Value::Null),
    });
    assert_eq!(lessons(&recall_from("mem0", &server, "")), [("m1", "Get a ticket.")]);
    let requests = server.requests.lock().unwrap();
    assert!(requests[0].ends_with(
        r#"{"filters":{"agent_id":"coder"},"query":"what about \"tickets\"?","top_k":15}"#
    ));
    assert!(requests[5].starts_with("GET /memories/%2E%2E "));
}

#[test]
fn an_empty_answer_is_empty_and_any_other_trouble_is_unavailable() {
    let nothing = json!({"results": [], "status": "ok", "result": {"memories": [], "resources": [], "skills": []}});
    let one = json!({"results": [{"id": "m"}], "status": "ok", "result": {"memories": [], "resources": [{"uri": "viking://resources/notes/m"}]}});
    for kind in ["openviking", "mem0"] {
        let reply = ok(nothing.clone());
        assert_eq!(
            recall_from(kind, &serve(move |_| reply.clone()), "").packet().status,
            Status::Empty
        );

        let error = r#"{"status":"error","error":{"message":"a canary"},"detail":"a canary"}"#;
        let statuses = [302, 400, 401, 403, 404, 502, 503]
            .map(|status| (status, error.to_owned(), format!("HTTP {status}")));
        let bodies = [
            ("<p>a canary</p>".to_owned(), "not the documented JSON"),
            (" ".repeat(5000), "over the limit of 4096"),
        ];
        for (status, body, cause) in
            statuses.into_iter().chain(bodies.map(|(body, cause)| (200, body, cause.into())))
        {
            let server = serve(move |_| Some((status, body.clone())));
            assert_unavailable(&recall_from(kind, &server, ""), &cause);
            assert_eq!(server.requests.lock().unwrap().len(), 1);
        }

        let found = ok(one.clone());
        let fails_to_read =
            serve(
                move |url| {
                    if url.contains("search") { found.clone() } else { Some((503, String::new())) }
                },
            );
        assert_unavailable(&recall_from(kind, &fails_to_read, ""), "HTTP 503");
        assert_unavailable(&recall_from(kind, &serve(|_| None), "timeout_ms = 100"), "no answer");
    }
}

#[cfg(unix)]
#[test]
fn a_command_searches_then_reads_and_is_stopped_at_its_limits() {
    let run = |script: &str, more| {
        recall(
            &format!(
                "kind = 'command'\nmax_reply_bytes = 4096\ncommand = ['sh', '-c', '''{script} ''']"
            ),
            more,
        )
    };
    let script = r#"case $(cat) in
        *'"op":"search"'*) echo '{"refs":["b","gone","a"]}' ;;
        *) echo '{"items":[{"ref":"a","text":"First"},{"ref":"b","text":"Second"},{"ref":"unasked","text":"No"}]}' ;;
    esac"#;
    assert_eq!(lessons(&run(script, "")), [("b", "Second"), ("a", "First")]);
    assert_eq!(run(r#"echo '{"refs":[]}'"#, "").packet().status, Status::Empty);

    assert_unavailable(
        &run(r#"echo '{"refs":[]}'; echo a canary >&2; exit 3"#, ""),
        "exit status: 3",
    );
    assert_unavailable(&run("echo a canary", ""), "not the documented JSON");
    assert_unavailable(&run(&script.replace("text", "body"), ""), "neither `text` nor `record`");
    assert_unavailable(&run("yes", ""), "over the limit of 4096");
    assert_unavailable(&run("sleep 600 & wait", "timeout_ms = 100"), "no answer");
    assert_unavailable(&recall("kind = 'command'\ncommand = ['./absent']", ""), "cannot start");
}

#[test]
fn openvikings_home_is_found_as_the_server_spells_it_out() {
    let server = serve(|url| match url {
        "/api/v1/search/find" => {
            let hits = ["ann/memories/a", "bob/memories/b", "ann/resources/c"]
                .map(|path| json!({"uri": format!("viking://user/{path}")}));
            ok(json!({"status": "ok", "result": {"memories": hits, "resources": []}}))
        }
        _ => ok(json!({"status": "ok", "result": "Get a ticket."})),
    });
    let provider =
        format!("kind = 'openviking'\nurl = '{}'\naccount = 'acme'\nuser = 'ann'", server.url);
    let decision = recall(&provider, "location = 'viking://~/memories'");
    assert_eq!(lessons(&decision), [("viking://user/ann/memories/a", "Get a ticket.")]);
    assert!(server.requests.lock().unwrap().iter().all(|request| request.contains("acme, ann")));
}

/// These are the requests that mem0ai 2.2.1's `MemoryClient.search` and `get` make.
#[test]
fn hosted_mem0_is_asked_as_its_own_client_asks() {
    let memory =
        json!({"id": "m1", "memory": "Get a ticket.", "user_id": "ann", "expiration_date": null});
    let server = serve(move |url| {
        ok(if url.contains("search") { json!({"results": [memory]}) } else { memory.clone() })
    });
    let provider = format!(
        "kind = 'mem0'\nurl = '{}'\nhosted = true\napi_key_env = 'CARGO_PKG_NAME'",
        server.url
    );
    assert_eq!(lessons(&recall(&provider, "location = 'ann'")), [("m1", "Get a ticket.")]);
    assert_eq!(
        *server.requests.lock().unwrap(),
        [
            r#"POST /v3/memories/search/ Some("Token heeded-adapter") {"filters":{"user_id":"ann"},"query":"what about \"tickets\"?","top_k":15}"#,
            r#"GET /v1/memories/m1/ Some("Token heeded-adapter") "#,
        ]
    );
}
