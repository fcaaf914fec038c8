//! The library's dispatcher, with Rust handlers, and with admit and settle apart.

use std::thread;
use std::time::Duration;

use heeded::agent::{Reply, Request};
use heeded::guard::{Admission, Call, CallState, Dispatched, Effect, Server};
use heeded::{AgentHandle, Heeded, Home, Project, Story};

use super::Shop;
use crate::sandbox::Sandbox;

fn service(shop: &Shop) -> Heeded {
    Heeded::new(Home::new(shop.sandbox.home()), Project::named("ignored"))
}

fn code(dispatched: Dispatched) -> &'static str {
    if let Dispatched::Refused(refusal) = dispatched { refusal.code } else { "not refused" }
}

fn check_veto_nesting_and_panic(dispatch: impl Fn(Call, &dyn Fn() -> Effect) -> Dispatched) {
    let book = || Call::new("shop__book_room", "{}");
    assert_eq!(code(dispatch(book().vetoed("Not today."), &|| unreachable!())), "native_veto");
    let outer = dispatch(Call::new("shop__publish_notes", "{}"), &|| {
        Effect::Answered(code(dispatch(book(), &|| unreachable!())).into())
    });
    assert!(matches!(outer, Dispatched::Ran { result, .. } if result == "nested_call"));
    assert_eq!(code(dispatch(book(), &|| panic!("half done"))), "outcome_unknown");
    assert_eq!(code(dispatch(book(), &|| unreachable!())), "tool_held");
}

/// An agent in a project whose tools the caller runs itself.
fn agent_with_own_tools(sandbox: &Sandbox) -> AgentHandle {
    let owner = Heeded::new(Home::new(sandbox.home()), Project::named("shop"));
    let tools = ["book_room", "publish_notes"]
        .map(|name| format!(r#"{{"name":"{name}","inputSchema":{{}}}}"#).parse().unwrap());
    owner.register(&Server::hosted("shop"), &tools).unwrap();
    owner.agent(&owner.add_agent(&"coder".parse().unwrap(), &Default::default()).unwrap())
}

#[test]
fn a_veto_a_nested_call_and_a_panic_have_no_further_effect() {
    let sandbox = Sandbox::on_a_file();
    let agent = agent_with_own_tools(&sandbox);
    check_veto_nesting_and_panic(|call, handler| agent.dispatch(call, |_| handler()));
}

#[test]
fn a_host_that_runs_the_effect_itself_admits_and_then_settles() {
    let sandbox = Sandbox::on_a_file();
    let agent = agent_with_own_tools(&sandbox);
    let call = Call::new("shop__book_room", "{ \"n\": 2.50 }").with_operation("k");
    let admit = || agent.ask(Request::Admit(call.clone())).unwrap();
    let Reply::Admitted(permit) = admit() else { panic!("it is allowed") };
    assert_eq!(permit.arguments(), "{ \"n\": 2.50 }");
    assert!(matches!(admit(), Reply::Refused(refusal) if refusal.code == "in_flight"));
    let effect = Effect::Answered("booked".into());
    agent.ask(Request::Settle { call: permit.id().unwrap().into(), effect }).unwrap();
    assert!(matches!(admit(), Reply::Replayed { result, .. } if result == "booked"));
}

#[test]
fn a_handle_runs_no_handler_in_place_of_an_upstream_server() {
    let shop = Shop::new();
    let agent = service(&shop).agent(&shop.token);
    let dispatched = agent.dispatch(Call::new("shop__book_room", "{}"), |_| unreachable!());
    assert_eq!(code(dispatched), "unknown_tool");
}

#[test]
#[allow(deprecated)]
fn the_released_dispatch_treats_a_veto_a_nested_call_and_a_panic_the_same() {
    let shop = Shop::new();
    let agent = service(&shop).with_token(&shop.token);
    check_veto_nesting_and_panic(|call, handler| agent.dispatch(&call, |_| handler()));
}

#[test]
#[allow(deprecated)]
fn the_released_admit_and_settle_still_work() {
    let shop = Shop::new();
    let agent = service(&shop).with_token(&shop.token);
    let call = Call::new("shop__book_room", "{ \"n\": 2.50 }").with_operation("k");
    let Admission::Admitted(admitted) = agent.admit(&call) else { panic!("it is allowed") };
    assert_eq!(admitted.arguments(), "{ \"n\": 2.50 }");
    assert!(
        matches!(agent.admit(&call), Admission::Refused(refusal) if refusal.code == "in_flight")
    );
    agent.settle(admitted, &Effect::Answered("booked".into())).unwrap();
    assert!(matches!(agent.admit(&call), Admission::Replayed { result, .. } if result == "booked"));
}

#[test]
fn an_answer_is_recorded_though_the_store_is_busy_for_a_while() {
    let sandbox = Sandbox::on_a_file();
    agent_with_own_tools(&sandbox);
    let owner = Heeded::new(Home::new(sandbox.home()), Project::named("shop"));
    let token = owner.add_agent(&"hasty".parse().unwrap(), &Default::default()).unwrap();
    let agent = owner.with_patience(Duration::from_millis(1)).agent(&token);
    let book = || Call::new("shop__book_room", "{}").with_operation("k");
    agent.dispatch(book(), |_| {
        let lock = sandbox.lock_ledger();
        thread::spawn(move || {
            thread::sleep(Duration::from_millis(300));
            drop(lock);
        });
        Effect::Answered("booked".into())
    });
    let again = agent.dispatch(book(), |_| unreachable!());
    assert!(matches!(again, Dispatched::Replayed { result, .. } if result == "booked"));
}

#[test]
fn an_answer_that_comes_after_the_owner_has_settled_its_hold_is_kept() {
    let sandbox = Sandbox::on_a_file();
    let owner = Heeded::new(Home::new(sandbox.home()), Project::named("shop"));
    let tool = r#"{"name":"book_room","inputSchema":{}}"#.parse().unwrap();
    owner.register(&Server { timeout_ms: 1, ..Server::hosted("shop") }, &[tool]).unwrap();
    let agent =
        owner.agent(&owner.add_agent(&"coder".parse().unwrap(), &Default::default()).unwrap());
    let ran = agent.dispatch(Call::new("shop__book_room", "{}"), |permit| {
        super::eventually(|| !owner.holds().unwrap().is_empty());
        owner.settle_hold(permit.id().unwrap(), true, "It is in the diary.").unwrap();
        Effect::Answered("booked".into())
    });
    let Dispatched::Ran { call: Some(id), .. } = ran else { panic!("it ran") };
    let Story::Call(story) = owner.why(&id).unwrap() else { panic!("it is a call") };
    assert_eq!(
        (story.call.state, story.call.result.as_deref()),
        (CallState::Happened, Some("booked"))
    );
}
