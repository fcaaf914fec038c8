//! The dispatcher with Rust handlers, and with admit and settle apart.

use heeded::guard::{Admission, Call, Dispatched, Effect};
use heeded::{Heeded, Home, Project};

use super::Shop;

fn agent(shop: &Shop) -> Heeded {
    Heeded::new(Home::new(shop.sandbox.home()), Project::named("ignored")).with_token(&shop.token)
}

fn code(dispatched: Dispatched) -> &'static str {
    if let Dispatched::Refused(refusal) = dispatched { refusal.code } else { "not refused" }
}

#[test]
fn a_veto_a_nested_call_and_a_panic_have_no_further_effect() {
    let shop = Shop::new();
    let (agent, book) = (agent(&shop), Call::new("shop__book_room", "{}"));
    assert_eq!(
        code(agent.dispatch(&book.clone().vetoed("Not today."), |_| unreachable!())),
        "native_veto"
    );
    let outer = agent.dispatch(&Call::new("shop__publish_notes", "{}"), |_| {
        Effect::Answered(code(agent.dispatch(&book, |_| unreachable!())).into())
    });
    assert!(matches!(outer, Dispatched::Ran { result, .. } if result == "nested_call"));
    assert_eq!(code(agent.dispatch(&book, |_| panic!("half done"))), "outcome_unknown");
    assert_eq!(code(agent.dispatch(&book, |_| unreachable!())), "tool_held");
}

#[test]
fn a_host_that_runs_the_effect_itself_admits_and_then_settles() {
    let shop = Shop::new();
    let (agent, call) =
        (agent(&shop), Call::new("shop__book_room", "{ \"n\": 2.50 }").with_operation("k"));
    let Admission::Admitted(admitted) = agent.admit(&call) else { panic!("it is allowed") };
    assert_eq!(admitted.arguments(), "{ \"n\": 2.50 }");
    assert!(
        matches!(agent.admit(&call), Admission::Refused(refusal) if refusal.code == "in_flight")
    );
    agent.settle(admitted, &Effect::Answered("booked".into())).unwrap();
    assert!(matches!(agent.admit(&call), Admission::Replayed { result, .. } if result == "booked"));
}
