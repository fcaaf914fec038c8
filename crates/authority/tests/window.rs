//! The seven days, which a test of the binary cannot wait for.
#![cfg(test)]

use heeded_authority::{
    AuthorityError, Candidates, Dependency, Draft, Evaluated, MeasureKind, Policy, Review, Sources,
    State,
};
use heeded_receipts::ledger::{Batch, Ledger, LedgerError};
use heeded_receipts::{Json, Token};
use heeded_store::Store;
use jiff::Timestamp;

struct Unchanged;

impl Sources for Unchanged {
    fn is_current(&self, _: &Dependency, _: &mut Batch) -> Result<bool, LedgerError> {
        Ok(true)
    }
}

fn day(number: i64) -> Timestamp {
    Timestamp::from_second(number * 86_400).unwrap()
}

fn on<T>(
    ledger: &dyn Ledger,
    number: i64,
    plan: impl FnOnce(&mut Batch) -> Result<T, AuthorityError>,
) -> Result<T, AuthorityError> {
    let mut batch = Batch::new(day(number));
    plan(&mut batch).inspect(|_| ledger.commit(&batch).unwrap())
}

#[test]
fn a_qualification_activates_until_it_expires_and_an_active_rule_outlives_that() {
    let ledger = &Store::in_memory().unwrap().ledger("shop");
    let (all, name) = (Candidates(ledger), &Token::new("it").unwrap());
    let sources =
        vec![Dependency::Lesson { id: "l".into(), revision: 1 }, Dependency::Evidence("r".into())];
    let draft = Draft {
        id: name.clone(),
        kind: MeasureKind::Rule,
        body: Json::Null,
        topic: "t".into(),
        hypothesis: name.clone(),
        sources,
    };
    let digest = on(ledger, 0, |it| all.propose(&draft, None, it)).unwrap().sha256.to_string();
    let review =
        Review { accepted: true, reviewer: "owner".into(), reason: "Fine.".into(), at: day(0) };
    on(ledger, 0, |it| all.review(name, &digest, review, &Unchanged, it)).unwrap();
    on(ledger, 0, |it| all.shadow(name, &Unchanged, it)).unwrap();
    let evaluated = Evaluated {
        id: name.clone(),
        environment: name.clone(),
        basis: Vec::new(),
        activates_until: None,
    };
    on(ledger, 0, |it| all.evaluate(name, evaluated, 1, &Unchanged, it)).unwrap();
    let accepted = on(ledger, 0, |it| all.conclude(name, name, Some(day(7)), it)).unwrap();

    let policy = || Policy::read(ledger, MeasureKind::Rule).unwrap();
    let state =
        |number| all.get(name).unwrap().state(&policy(), &Unchanged, day(number)).unwrap().0;
    let activate = |number| {
        on(ledger, number, |it| {
            all.activate(name, accepted.accepted_by().unwrap(), name, &Unchanged, it)
        })
    };
    assert_eq!([state(6), state(7)], [State::Qualified, State::Expired]);
    assert!(activate(7).is_err() && activate(6).is_ok());
    assert_eq!(state(30), State::Active);
    on(ledger, 30, |it| policy().withdraw(name, State::Suspended, it)).unwrap();
    assert!(on(ledger, 30, |it| policy().roll_back(ledger, None, (name, &Unchanged), it)).is_err());
}
