//! The store's contract and the journeys, on a scratch PostgreSQL.

use anyhow::Result;

use crate::cluster::Cluster;
use crate::{cargo, programs};

/// Those that are left out open or lock the store's file themselves.
const JOURNEYS: &str = "team:: lessons:: assess:: evidence:: guard:: a_released_dump --skip guard::library --skip an_outage_denies";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Run the journeys whose names contain these, and no other test
    only: Vec<String>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let cluster = Cluster::start()?;
    let path = programs::path_with([cluster.programs().into()])?;
    let test = |words: &str| {
        let mut tests = cargo::command(&format!("test --locked --workspace --test {words}"));
        tests
            .env("HEEDED_TEST_POSTGRES", cluster.url())
            .env("HEEDED_TEST_POSTGRES_ROOT", cluster.root_certificate());
        cargo::run(tests.env("PATH", &path))
    };
    if !args.only.is_empty() {
        return test(&format!("journeys -- --include-ignored {}", args.only.join(" ")));
    }
    test("ledger -- --ignored")?;
    test(&format!("journeys -- --include-ignored {JOURNEYS}"))
}
