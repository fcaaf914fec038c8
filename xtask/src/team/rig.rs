//! The database, the two servers, and the projects on them.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, thread};

use anyhow::{Result, anyhow};
use heeded::guard::{Launch, Server, parse_rules};
use heeded::{Grants, Heeded, Home, Project, Sha256};
use tempfile::TempDir;

use super::{Client, bank};
use crate::cluster::Cluster;
use crate::served::Served;

pub(crate) const CLIENTS: usize = 32;

const RULES: &str = "
    [[rule]]
    id = 'at-most-1000'
    tool = 'bank__pay'
    require = [{ at = '/amount', max = 1000 }]
    [[rule]]
    id = 'ask-from-100'
    tool = 'bank__pay'
    when = [{ at = '/amount', min = 100 }]
    approval = true";

/// Each server, and the owner, has a home of its own, as on three machines.
pub(crate) struct Rig {
    servers: Vec<Served>,
    pub(super) cluster: Cluster,
    binary: PathBuf,
    key: String,
    folder: TempDir,
}

impl Rig {
    pub(crate) fn start(binary: &Path) -> Result<Self> {
        let key = format!("{}", Sha256::of(fastrand::u128(..).to_le_bytes()));
        let mut rig = Self {
            servers: Vec::new(),
            cluster: Cluster::start()?,
            binary: binary.into(),
            key,
            folder: tempfile::tempdir()?,
        };
        rig.servers = vec![rig.serve(0, 0)?, rig.serve(1, 0)?];
        Ok(rig)
    }

    /// A new project with a bank behind its rules. Gives its owner, and an agent's token.
    pub(crate) fn project(&self, name: &str) -> Result<(Heeded, String)> {
        let owner = Heeded::new(self.home()?, Project::named(name));
        let folder = self.folder.path().join(name);
        fs::create_dir(&folder)?;
        fs::write(folder.join("effects"), "")?;
        let command = vec![env::current_exe()?.to_string_lossy().into_owned(), "bank".into()];
        let launch = Launch { command, folder, env: Default::default() };
        owner.register(
            &Server { launch: Some(launch), timeout_ms: 3000, ..Server::hosted("bank") },
            &[bank::definition().to_string().parse()?],
        )?;
        owner.enforce(&parse_rules(RULES)?)?;
        let grants = Grants { saves_lessons: true, ..Grants::default() };
        let token = owner.add_agent(&"clerk".parse()?, &grants)?;
        Ok((owner, token))
    }

    /// Even numbers are clients of one server, and odd numbers of the other.
    pub(crate) fn client(&self, number: usize, token: &str) -> Client {
        Client::new(self.servers[number % 2].mcp_url(), token)
    }

    /// How many statements the database gets for each write of one client, once the server is warm.
    pub(crate) fn round_trips(&self, token: &str) -> Result<f64> {
        const WRITES: u32 = 50;
        let client = self.client(0, token);
        let pay = || {
            for _ in 0..WRITES {
                let answer = client
                    .call("bank__pay", &serde_json::json!({ "n": fastrand::u32(..), "amount": 1 }));
                anyhow::ensure!(answer.outcome == "ran", "a write was answered {}", answer.outcome);
            }
            Ok(())
        };
        pay()?;
        Ok(self.cluster.statements_during(pay)? as f64 / f64::from(WRITES))
    }

    pub(super) fn home(&self) -> Result<Home> {
        Ok(Home::new(self.folder.path().join("owner"))
            .with_key(&self.key)
            .with_postgres(&self.cluster.url())?)
    }

    pub(super) fn effects(&self, project: &str) -> Result<Vec<serde_json::Value>> {
        bank::effects(&self.folder.path().join(project))
    }

    pub(super) fn kill_and_restart(&mut self, server: usize) -> Result<()> {
        self.servers[server].kill();
        self.servers[server] = self.serve(server, self.servers[server].port)?;
        Ok(())
    }

    fn serve(&self, server: usize, port: u16) -> Result<Served> {
        let mut heeded = Command::new(&self.binary);
        heeded.env_clear().env("HEEDED_KEY", &self.key).env("HEEDED_STORE", self.cluster.url());
        Served::start(
            heeded
                .args(["--project", "pages", "--home"])
                .arg(self.folder.path().join(format!("server-{server}"))),
            port,
            &[],
        )
    }
}

/// Runs every client's work at once, and joins what they give.
pub(crate) fn in_parallel<T: Send>(
    work: impl Fn(usize) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    let work = &work;
    thread::scope(|scope| {
        let threads = Vec::from_iter((0..CLIENTS).map(|number| scope.spawn(move || work(number))));
        let given =
            threads.into_iter().map(|it| it.join().map_err(|_| anyhow!("a client panicked"))?);
        Ok(given.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    })
}
