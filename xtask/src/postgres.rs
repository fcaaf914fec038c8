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
    test(&format!("journeys -- --include-ignored {JOURNEYS}"))?;
    sign_in_as_psql_does()
}

/// With a self-signed server certificate, a client certificate and a password file.
fn sign_in_as_psql_does() -> Result<()> {
    let (cluster, home) = (Cluster::start()?, tempfile::tempdir()?);
    let files = cluster.demand_credentials("a:b")?.display();
    let passwords = home.path().join(".pgpass");
    std::fs::write(&passwords, "*:*:*:by_password:a\\:b\n")?;
    std::fs::set_permissions(&passwords, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    let binary = cargo::workspace()?.target_directory.join("debug/heeded");
    let trusted = format!("sslmode=verify-full&sslrootcert={files}/data/server.crt");
    let certified = format!("{trusted}&sslcert={files}/client.crt&sslkey={files}/client.key");
    for (who, options, is_let_in) in [
        ("by_password@localhost", &trusted, true),
        ("by_certificate@localhost", &certified, true),
        ("by_certificate@localhost", &trusted, false),
        ("by_password@127.0.0.1", &trusted, false),
        ("by_password@localhost", &format!("sslrootcert={files}/root.crt"), false),
    ] {
        let url =
            format!("{}/postgres?{options}", cluster.url().replace("postgres@127.0.0.1", who));
        let mut heeded = std::process::Command::new(&binary);
        heeded
            .env_clear()
            .env("HOME", home.path())
            .env("HEEDED_STORE", &url)
            .env("HEEDED_KEY", "0".repeat(64));
        let saved = cargo::output(heeded.args(["--project=p", "remember", "Tag first."]));
        anyhow::ensure!(saved.is_ok() == is_let_in, "{url} gave {saved:?}");
    }
    Ok(())
}
