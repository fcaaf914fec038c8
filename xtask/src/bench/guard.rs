//! Rule evaluation, and what guarding adds to a write.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};
use heeded::decision::Json;
use heeded::guard::{Call, Dispatched, Effect, Rule, RuleSet, Server, Verdict, parse_rules};
use heeded::{Grants, Heeded, Home, Project};
use heeded_receipts::ledger::{Batch, Kind, Ledger, Version};
use heeded_store::Store;

use super::measure::{percentile, report};

const ARGUMENTS: &str =
    r#"{"env":"production","ticket":"OPS-417","replicas":12,"region":"eu-north"}"#;

pub(super) fn run() -> Result<()> {
    let (rules, arguments) = (rules()?, ARGUMENTS.parse::<Json>()?);
    let set = RuleSet::new(rules.clone());
    let evaluate = || {
        ensure!(set.rule_on("shop__deploy", black_box(&arguments)).verdict == Verdict::Allow);
        Ok(())
    };
    let times = (0..5000).map(|_| micros(evaluate)).collect::<Result<Vec<_>>>()?;
    let at = |percent| percentile(times.iter().copied(), percent);
    report("1,000 applicable rules", format!("median {:.0} µs, p95 {:.0} µs", at(50), at(95)));
    guarded_write(&rules)
}

/// Each applies and is met, so that all three of its conditions are evaluated.
fn rules() -> Result<Vec<Rule>> {
    let rule = |n| {
        format!(
            "[[rule]]\nid = 'r{n}'\ntool = 'shop__deploy'\nwhen = [{{ at = '/env', equals = 'production' }}]\n\
             require = [{{ at = '/ticket', present = true }}, {{ at = '/replicas', max = {} }}]\n",
            20 + n
        )
    };
    Ok(parse_rules(&(0..1000).map(rule).collect::<String>())?)
}

fn guarded_write(rules: &[Rule]) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let home = Home::new(folder.path());
    let open = || Heeded::new(home.clone(), Project::named("bench"));
    let definition = r#"{"name":"deploy","inputSchema":{"type":"object","properties":{"env":{"type":"string"}}}}"#;
    open().register(&Server::hosted("shop"), &[definition.parse()?])?;
    open().enforce(rules)?;
    let agent = open().agent(&open().add_agent(&"coder".parse()?, &Grants::default())?);
    let ledger = Store::open_or_create(&home)?.ledger("bare");

    let write = || {
        ensure!(matches!(
            agent.dispatch(Call::new("shop__deploy", ARGUMENTS), |_| Effect::Answered(
                "done".into()
            )),
            Dispatched::Ran { .. }
        ));
        Ok(())
    };
    let commit = |_| {
        let mut batch = Batch::new(Default::default());
        batch.put_bytes(
            Version::absent(Kind("bare"), ledger.random_key()?),
            Vec::new(),
            ARGUMENTS.into(),
        );
        Ok(ledger.commit(&batch)?)
    };
    // A run of each in turn, since a commit by one connection empties the other's page cache.
    let (mut guarded, mut bare) = (Vec::new(), Vec::new());
    for _ in 0..10 {
        guarded.extend((0..100).map(|_| micros(write)).collect::<Result<Vec<_>>>()?);
        bare.extend(
            (0..100).map(|_| micros(|| (0..2).try_for_each(commit))).collect::<Result<Vec<_>>>()?,
        );
    }
    let (guarded, bare) = (percentile(guarded, 50), percentile(bare, 50));
    report(
        "a guarded write under those rules",
        format!("median {guarded:.0} µs; {:.2} x two bare commits ({bare:.0} µs)", guarded / bare),
    );
    Ok(())
}

fn micros(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let started = Instant::now();
    work().map(|()| started.elapsed().as_secs_f64() * 1e6)
}
